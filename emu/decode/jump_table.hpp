#pragma once

#include <map>
#include <set>

#include "emu/decode/control_flow.hpp"

namespace doppel::emu {

/// For each instruction, those that can run just before it.
using Predecessors = std::map<Address, std::set<Address>>;

/// The places that an indirect jump can go, as far as the code found so far shows. Empty if it is
/// not a jump through a table of constants.
std::set<Address> table_targets(const Image& image, const ControlFlow& flow,
                                const Predecessors& predecessors, const Instruction& jump);

}  // namespace doppel::emu
