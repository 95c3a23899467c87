#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "emu/memory/memory.hpp"

namespace doppel::emu {

/// One call to a model: its arguments, as dwords, and the memory it works on.
struct RuntimeCall {
  Memory& memory;
  const Arena& arena;
  const std::uint32_t* words;
};

/// A model of a C runtime or kernel function. All its state is in guest memory, where it is
/// compared and restored like any other.
struct RuntimeFunction {
  enum class Style : std::uint8_t {
    cdecl,
    stdcall,
    x87,  ///< The arguments are doubles on the x87 stack: `_CIsin`, `_ftol`.
  };

  std::string_view name;
  std::uint32_t words = 0;
  /// Gives EDX:EAX, or the bits of a double. Throws BadAccess.
  std::uint64_t (*run)(const RuntimeCall&) = nullptr;
  bool returns_double = false;
  Style style = Style::cdecl;
};

/// Null if there is no model of that name.
const RuntimeFunction* find_runtime_function(std::string_view name);

/// The state of `rand`.
inline Address rand_seed(const Arena& arena) { return arena.runtime_state().begin; }

}  // namespace doppel::emu
