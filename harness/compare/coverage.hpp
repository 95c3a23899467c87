#pragma once

#include <set>
#include <string>
#include <vector>

#include "emu/decode/control_flow.hpp"
#include "emu/cpu/edges.hpp"
#include "harness/declare/declarations.hpp"

namespace doppel {

/// How much of a routine's own code the compared cases ran. Its callees do not count, nor does
/// what the binding declares unreachable.
struct Coverage {
  using Direction = std::pair<Address, Address>;  ///< A branch, and where it goes.

  emu::ControlFlow flow;
  std::set<Address> covered, missed, excluded;  ///< Instructions.
  std::set<Direction> taken, not_taken;
  std::vector<std::string> violations;  ///< What ran although it is declared unreachable.

  [[nodiscard]] bool complete() const { return missed.empty() && not_taken.empty(); }
  [[nodiscard]] bool reaches(std::uint32_t percent) const {
    return covered.size() * 100 >= (covered.size() + missed.size()) * percent &&
           taken.size() * 100 >= (taken.size() + not_taken.size()) * percent;
  }
};

/// `stops` are the routine's exits and the callees that are not run.
Coverage measure_coverage(const emu::Image& image, const Routine& routine, Address entry,
                          const std::set<Address>& stops, const std::vector<emu::Edge>& edges);

}  // namespace doppel
