#pragma once

#include <set>

#include "harness/world/world.hpp"

namespace doppel {

/// The addresses that a routine's names for code stand for in an image.
struct CallTargets {
  /// Throws Error for a target that the image lacks. Points import slots at their stubs.
  CallTargets(World& world, const emu::Image& image);

  Address entry;
  std::vector<Address> callees;  ///< For each of the routine's calls.
  std::vector<Address> forbidden;
  std::set<Address> stops;  ///< Where the routine's own code ends.
};

}  // namespace doppel
