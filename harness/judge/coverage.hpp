#pragma once

#include <set>
#include <string>
#include <vector>

#include "emu/decode/control_flow.hpp"
#include "harness/model/result.hpp"
#include "harness/model/subject.hpp"
#include "harness/side/emulated.hpp"

namespace doppel {

/// How much of a routine's own code the compared cases ran. Its callees do not count, nor does
/// what the binding declares unreachable.
struct Coverage {
  using Direction = std::pair<Address, Address>;  ///< A branch, and where it goes.

  emu::ControlFlow flow;
  std::set<Address> covered, missed, excluded;  ///< Instructions.
  std::set<Direction> taken, not_taken;
  std::vector<std::string> violations;  ///< What ran although it is declared unreachable.

  [[nodiscard]] CoverageCounts counts() const;
  /// The branches that have not gone every way.
  [[nodiscard]] std::set<Address> open_branches() const;
};

Coverage measure_coverage(const Subject& subject, const EmulatedSide& side);

}  // namespace doppel
