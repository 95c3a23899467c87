#pragma once

#include <set>
#include <string>
#include <vector>

#include "emu/analysis/impossible.hpp"
#include "emu/analysis/usage.hpp"
#include "harness/model/result.hpp"
#include "harness/model/subject.hpp"
#include "harness/side/emulated.hpp"

namespace doppel {

/// How much of the code that the port replaces has run in compared cases: the routine, and the
/// helpers that it calls. What cannot run, or is declared not to, does not count.
struct Coverage {
  /// A branch and where it goes; or a `setcc` or its kin and Routine::outcome_of its condition.
  using Direction = std::pair<Address, Address>;

  emu::ControlFlow flow;
  std::map<Address, Address> helper_of;         ///< For each instruction of a helper, its entry.
  std::set<Address> covered, missed, excluded;  ///< Instructions.
  std::set<Direction> taken, not_taken;
  std::vector<std::string>
      objections;  ///< Such as code that ran although it is declared unreachable.

  [[nodiscard]] CoverageCounts counts() const;
  /// The instructions that have not gone every way.
  [[nodiscard]] std::set<Address> open_branches() const;
};

/// "never went to 0x401000", or "never had its condition hold".
std::string describe_untaken(Address destination);

/// Measures it again and again, without analysing any function twice.
class CoverageMeter {
 public:
  CoverageMeter(const Subject& subject, World& world, const EmulatedSide& side)
      : subject_(subject), world_(world), side_(side), analysis_(side.image) {}

  Coverage measure();

 private:
  struct Function {
    emu::ControlFlow flow;
    emu::Impossible impossible;
  };
  class Survey;

  const Function& function_at(Address entry);
  bool must_be_covered(Address callee);
  std::vector<Address> table_called_by(const emu::ControlFlow& flow, const emu::Instruction& call);

  const Subject& subject_;
  World& world_;
  const EmulatedSide& side_;
  emu::UsageAnalysis analysis_;
  std::map<Address, Function> functions_;
  std::map<Address, bool> counted_;
};

}  // namespace doppel
