#include "harness/judge/coverage.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "emu/analysis/helpers.hpp"
#include "emu/support/format.hpp"

namespace doppel {

CoverageCounts Coverage::counts() const {
  const auto size = [](const auto& set) { return static_cast<std::uint32_t>(set.size()); };
  return {size(covered) + size(missed), size(covered), size(taken) + size(not_taken), size(taken),
          size(excluded)};
}

std::set<Address> Coverage::open_branches() const {
  std::set<Address> branches;
  for (const auto& [branch, destination] : not_taken) branches.insert(branch);
  return branches;
}

std::string describe_untaken(Address destination) {
  if (!Routine::is_outcome(destination)) return fmt::format("never went to {}", destination);
  return destination == Routine::outcome_of(true) ? "never found its condition true"
                                                  : "never found its condition false";
}

const CoverageMeter::Function& CoverageMeter::function_at(Address entry) {
  const auto [known, added] = functions_.try_emplace(entry);
  Function& function = known->second;
  if (added) {
    function.flow = emu::follow(side_.image, entry, side_.targets.stops);
    function.impossible = emu::impossible_in(function.flow, entry);
  }
  return function;
}

bool CoverageMeter::must_be_covered(Address callee) {
  const auto [known, added] = counted_.try_emplace(callee);
  if (!added) return known->second;
  const std::optional<emu::Instruction> first = emu::code_at(side_.image, callee);
  return known->second = first &&
                         (first->flow != emu::Flow::jump ||
                          emu::import_reached(side_.image, *first) == nullptr) &&
                         !side_.targets.stops.contains(callee) &&
                         !subject_.routine.library_code.contains(callee) &&
                         !(subject_.other_routines && subject_.other_routines->contains(callee)) &&
                         !emu::is_runtime_helper(analysis_, callee);
}

/// The functions of `call [table + 4*index]`, if the table is no input.
std::vector<Address> CoverageMeter::table_called_by(const emu::ControlFlow& flow,
                                                    const emu::Instruction& call) {
  emu::Operand operand = call.operands[0];
  // It may be loaded into a register first.
  for (auto at = flow.instructions.find(call.address);
       operand.kind == emu::Operand::Kind::general_register && at != flow.instructions.begin();) {
    const emu::Instruction& earlier = (--at)->second;
    const bool sets_it = (earlier.writes & emu::state_of(operand.reg)) != 0;
    if (earlier.flow != emu::Flow::next || (sets_it && !earlier.is(emu::Op::mov))) return {};
    if (sets_it) operand = earlier.operands[1];
  }
  const Address table{operand.value};
  if (operand.kind != emu::Operand::Kind::memory || operand.base || operand.scale != 4 ||
      world_.object_at(table) != none)
    return {};
  const Address end = world_.undeclared->references().next_start(
      table + 4, [](Address, const auto&) { return true; });
  std::vector<Address> targets;
  for (Address entry = table; entry < end; entry = entry + 4) {
    const Address target{side_.image.dword_at(entry).value_or(0)};
    if (!side_.image.is_code(target)) break;
    targets.push_back(target);
  }
  return targets;
}

/// One measurement.
class CoverageMeter::Survey {
 public:
  explicit Survey(CoverageMeter& meter) : meter_(meter), routine_(meter.subject_.routine) {
    const emu::Edges& edges = meter.side_.machine().edges;
    for (const emu::Edge& edge : edges.accepted()) {
      passages_[edge.from].insert(edge.block.begin);
      blocks_[edge.block.begin] = std::max(blocks_[edge.block.begin], edge.block.end);
    }
    for (const auto [address, held] : edges.accepted_outcomes())
      outcomes_.emplace(address, Routine::outcome_of(held));
  }

  Coverage take() && {
    const Address entry = meter_.side_.targets.entry;
    for (open_.emplace_back(entry, Address{}); !open_.empty();) {
      const auto [start, helper] = open_.front();
      open_.pop_front();
      if (entered_.insert(start).second) add(meter_.function_at(start), helper);
    }
    for (const auto& [address, instruction] : coverage_.flow.instructions) {
      (is_excluded(address)     ? coverage_.excluded
       : ran_.contains(address) ? coverage_.covered
                                : coverage_.missed)
          .insert(address);
    }
    for (const Coverage::Direction& direction : possible_) {
      const bool is_declared =
          std::ranges::any_of(routine_.unreachable, [&](const Routine::Unreachable& rule) {
            return Coverage::Direction{rule.branch, rule.destination} == direction;
          });
      if (is_declared || is_excluded(direction.first) || is_excluded(direction.second)) continue;
      (was_taken(direction) ? coverage_.taken : coverage_.not_taken).insert(direction);
    }
    check_declarations();
    return std::move(coverage_);
  }

 private:
  [[nodiscard]] bool is_excluded(Address address) const {
    if (coverage_.flow.instructions.contains(address) && !reachable_.contains(address) &&
        !ran_.contains(address))
      return true;
    return std::ranges::any_of(routine_.unreachable, [&](const Routine::Unreachable& rule) {
      return rule.code.contains(address);
    });
  }

  bool was_taken(const Coverage::Direction& direction) {
    const auto branch = coverage_.flow.instructions.find(direction.first);
    if (branch == coverage_.flow.instructions.end()) return false;
    return Routine::is_outcome(direction.second)
               ? outcomes_.contains(direction)
               : passages_[branch->second.next()].contains(direction.second);
  }

  /// `helper` is null for the routine's own code.
  void add(const Function& function, Address helper) {
    const auto& [flow, impossible] = function;
    for (auto at = flow.instructions.begin(); at != flow.instructions.end(); ++at) {
      const auto block = blocks_.find(at->first);
      for (auto next = at;
           block != blocks_.end() && next != flow.instructions.end() && next->first < block->second;
           next = flow.instructions.find(next->second.next())) {
        ran_.insert(next->first);
      }
    }
    for (const auto& [address, instruction] : flow.instructions) {
      if (coverage_.flow.instructions.emplace(address, instruction).second && helper)
        coverage_.helper_of[address] = helper;
      if (!impossible.instructions.contains(address)) reachable_.insert(address);
      for (const bool held : {false, true}) {
        if (instruction.selects() && !impossible.outcomes.contains({address, held}))
          possible_.emplace(address, Routine::outcome_of(held));
      }
      if (!ran_.contains(address)) continue;
      if (instruction.flow == emu::Flow::call) add_call(flow, instruction);
      if (flow.unresolved.contains(address)) add_unread_jump(instruction, helper);
    }
    for (const auto& [branch, destinations] : flow.directions) {
      coverage_.flow.directions.emplace(branch, destinations);
      for (const Address destination : destinations) {
        if (!impossible.directions.contains({branch, destination}))
          possible_.emplace(branch, destination);
      }
    }
  }

  void add_call(const emu::ControlFlow& flow, const emu::Instruction& call) {
    if (const auto declared = routine_.jumps.find(call.address); declared != routine_.jumps.end()) {
      add_declared_targets(call, declared->second);
    } else if (!call.target) {
      for (const Address target : meter_.table_called_by(flow, call))
        possible_.emplace(call.address, target);
    }
    for (const Address callee : passages_[call.next()]) {
      if (meter_.must_be_covered(callee)) open_.emplace_back(callee, callee);
    }
  }

  void add_declared_targets(const emu::Instruction& jump, const std::set<Address>& targets) {
    for (const Address target : targets) possible_.emplace(jump.address, target);
    for (const Address target : passages_[jump.next()]) {
      if (targets.contains(target) || !meter_.side_.image.is_code(target)) continue;
      coverage_.objections.push_back(
          fmt::format("`{}` at {} went to {}, which its .jumps() does not list", jump.text,
                      jump.address, target));
    }
  }

  void add_unread_jump(const emu::Instruction& jump, Address helper) {
    std::set<Address> seen = passages_[jump.next()];
    std::erase_if(seen, [&](Address target) {
      return !meter_.side_.image.is_code(target) || meter_.side_.targets.stops.contains(target);
    });
    for (const Address target : seen) open_.emplace_back(target, helper);
    if (const auto declared = routine_.jumps.find(jump.address); declared != routine_.jumps.end()) {
      add_declared_targets(jump, declared->second);
    } else if (!seen.empty()) {
      coverage_.objections.push_back(
          fmt::format("the targets of `{}` at {} could not be read, so some may never have run; "
                      "list them all with .jumps({}, {{{}}})",
                      jump.text, jump.address, jump.address, fmt::join(seen, ", ")));
    }
  }

  void check_declarations() {
    if (coverage_.covered.empty() && coverage_.missed.empty())
      coverage_.objections.emplace_back("all of its code is declared unreachable or missing");
    for (const Routine::Unreachable& rule : routine_.unreachable) {
      const auto reached = ran_.lower_bound(rule.code.begin);
      if (reached != ran_.end() && rule.code.contains(*reached)) {
        coverage_.objections.push_back(
            fmt::format("{} ran, but is declared unreachable ({})", *reached, rule.reason));
      } else if (was_taken({rule.branch, rule.destination})) {
        coverage_.objections.push_back(
            Routine::is_outcome(rule.destination)
                ? fmt::format(
                      "the condition at {} had both values, although it is declared not to ({})",
                      rule.branch, rule.reason)
                : fmt::format("the branch at {} went to {}, which is declared never to happen ({})",
                              rule.branch, rule.destination, rule.reason));
      }
    }
  }

  CoverageMeter& meter_;
  const Routine& routine_;
  Coverage coverage_;
  std::map<Address, std::set<Address>> passages_;  ///< From just past an instruction.
  std::map<Address, Address> blocks_;
  std::set<Coverage::Direction> outcomes_, possible_;
  std::set<Address> ran_, reachable_, entered_;
  std::deque<std::pair<Address, Address>>
      open_;  ///< Code to add, and the helper that it belongs to.
};

Coverage CoverageMeter::measure() { return Survey(*this).take(); }

}  // namespace doppel
