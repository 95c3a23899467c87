#pragma once

#include "harness/judge/differ.hpp"
#include "harness/side/emulated.hpp"

namespace doppel {

/// Why `outcome`, the original's for the loaded case, does not follow from the case alone; empty if
/// it does. Padding that only takes garbage is no reason, and `differ` is told of it.
std::string garbage_in(EmulatedSide& original, Differ& differ, const World& world,
                       const Case& values, const Outcome& outcome);

}  // namespace doppel
