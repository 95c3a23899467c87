#pragma once

#include "harness/side/emulated.hpp"

namespace doppel {

/// Why a case is out of domain, if the original left its objects without faulting; else empty.
/// `run` is its trace. The case stays loaded.
std::string stray_access(World& world, EmulatedSide& original, const Case& values,
                         const TracedRun& run);

}  // namespace doppel
