#pragma once

#include <cstdint>
#include <string_view>

#include "doppel/guest/qsort.hpp"
#include "emu/image/known_functions.hpp"
#include "emu/windows/runtime_call.hpp"

namespace doppel::emu {

/// A model of a C runtime or kernel function. All its state is in guest memory, where it is
/// compared and restored like any other.
struct RuntimeFunction {
  // The three kinds of body, of which a model has one. They throw what RuntimeCall's header names.
  using Body = std::uint64_t (*)(const RuntimeCall&);  ///< Gives EDX:EAX.
  using RealBody = RealResult (*)(const RuntimeCall&);
  /// For a function whose last argument is a comparison function of the guest.
  using ComparingBody = internal::Comparisons (*)(const RuntimeCall&);

  const KnownFunction* known = nullptr;  ///< Its name, convention and arguments.
  Body run = nullptr;
  RealBody compute = nullptr;
  ComparingBody start = nullptr;
};

/// Null if there is no model of that name.
const RuntimeFunction* find_runtime_function(std::string_view name);
/// Null also if the import comes from a DLL other than the one that the model stands for.
const RuntimeFunction* find_runtime_function(const Import& import);

std::vector<const RuntimeFunction*> runtime_functions();

/// What `printf` makes of a format and the arguments that start at `arguments`.
std::string print_text(const RuntimeCall& call, Address format, Address arguments);

/// The state of `rand`.
inline Address rand_seed(const Arena& arena) { return arena.runtime_state().begin; }

}  // namespace doppel::emu
