#pragma once

#include <set>
#include <utility>

#include "emu/decode/control_flow.hpp"

namespace doppel::emu {

/// What no run can do, whatever its inputs and whatever its callees do.
struct Impossible {
  std::set<std::pair<Address, Address>> directions;  ///< A branch or a jump, and where it would go.
  std::set<Choice> outcomes;                         ///< Of instructions that `selects()`.
  std::set<Address> instructions;  ///< All of their directions and outcomes are listed too.
};

/// Proves what it can about runs that start at `entry`, by following the flags, and the bits and
/// ranges of registers and memory. It assumes one thread, and that `flow` has every way into its
/// code: so it proves nothing if an indirect jump is unresolved.
Impossible impossible_in(const ControlFlow& flow, Address entry);

}  // namespace doppel::emu
