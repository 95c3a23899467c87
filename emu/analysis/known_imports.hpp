#pragma once

#include <cstdint>
#include <optional>

#include "emu/analysis/prototype.hpp"
#include "emu/image/known_functions.hpp"

namespace doppel::emu {

/// What an import's name and library say about calls to it.
struct ImportShape {
  std::optional<bool> pops;
  std::optional<std::uint32_t> dwords;  ///< Of arguments on the stack.
  std::optional<Prototype::Result> result;
  std::int32_t x87_arguments = 0;
  bool real_arguments = false;  ///< They are doubles.
  const KnownFunction* known = nullptr;

  /// How the import uses a dword of its arguments.
  [[nodiscard]] ParameterUse use_of(std::uint32_t dword) const;
};

ImportShape shape_of(const Import& import);

}  // namespace doppel::emu
