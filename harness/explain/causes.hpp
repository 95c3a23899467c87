#pragma once

/// Sorts diverging cases by what causes them.

#include <optional>
#include <string>
#include <vector>

#include "emu/analysis/mutants.hpp"
#include "harness/judge/pair.hpp"

namespace doppel {

/// Findings that one mistake in the port is taken to cause.
struct Group {
  /// What ties them together, strongest first.
  enum class Basis : std::uint8_t {
    port_failure,  ///< The port fails at one place.
    repair,        ///< They agree once one instruction is changed, and other cases still do.
    branch,        ///< They agree once one branch is negated.
    value,         ///< The same thing differs, and one instruction produced it.
  };

  Basis basis{};
  std::vector<std::size_t> members;  ///< Indices of findings.
  Address address;                   ///< The original's instruction; null if none is known.
  /// For `repair` and `branch`: the change, then those that explain the same findings as well.
  std::vector<emu::Mutant> changes;
  std::vector<Difference> differences;  ///< Of the members, once earlier groups are repaired.
  Case smallest;                        ///< Shrunk within the group.
};

/// Every finding must diverge, and is put in one group. The largest group is first.
std::vector<Group> group_by_cause(Pair& pair, const std::vector<Case>& findings);

}  // namespace doppel
