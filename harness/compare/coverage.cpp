#include "harness/compare/coverage.hpp"

#include <algorithm>

#include "emu/analysis/helpers.hpp"
#include "emu/analysis/impossible.hpp"
#include "emu/support/format.hpp"
#include "harness/compare/inlining.hpp"
#include "harness/compare/repairs.hpp"
#include "harness/judge/coverage.hpp"

namespace doppel::diff {

namespace {

/// With each load from a fixed place in read-only data as the constant that it gives.
emu::ControlFlow with_constants(emu::ControlFlow flow, const Binary& binary) {
  for (auto& [address, instruction] : flow.instructions) {
    if (!instruction.is(emu::Op::mov)) continue;
    emu::Operand& source = instruction.operands[1];
    const Address place{source.value};
    const std::optional<std::uint32_t> value = binary.image.dword_at(place);
    if (source.is_absolute() && source.size == 4 && value && !binary.is_writable(place) &&
        binary.image.import_at(place) == nullptr)
      source = {.size = 4, .read = true, .value = *value};
  }
  return flow;
}

}  // namespace

BuildCoverage::BuildCoverage(const Pairing& pairing, Build build, Address function)
    : pairing_(pairing), build_(build) {
  functions_.insert(function);
  add_function(function, false);
}

void BuildCoverage::add_function(Address function, bool is_callee) {
  const emu::ControlFlow& flow = pairing_.binary(build_).usage.flow_of(function);
  has_callees_ |= is_callee;
  for (const emu::Instruction* instruction : own_code(pairing_, build_, function)) {
    const Address address = instruction->address;
    if (!is_callee) instructions_.try_emplace(address.value, false);
    if (!is_callee && flow.unresolved.contains(address)) unread_jumps_.insert(address);
    Branch branch{{}, instruction, is_callee};
    if (const auto found = flow.directions.find(address); found != flow.directions.end())
      branch.untaken = found->second;
    if (instruction->selects())
      branch.untaken = {Routine::outcome_of(false), Routine::outcome_of(true)};
    if (branch.untaken.empty() || branches_.contains(address)) continue;
    if (!is_callee) {
      directions_ += static_cast<std::uint32_t>(branch.untaken.size());
      open_.insert(address);
    }
    branches_[address] = std::move(branch);
  }
}

bool BuildCoverage::take(Address from, Address to, bool counts_in_callee) {
  if (!edges_.insert(emu::Edges::key_of(from, to) ^ (counts_in_callee ? 0 : 1ULL << 63)).second)
    return false;
  if (unread_jumps_.contains(from) && pairing_.image(build_).is_code(to) &&
      !pairing_.function_at(build_, to) && !functions_.contains(to))
    lost_jump_ = from;
  const auto found = branches_.find(from);
  if (found == branches_.end()) return false;
  const bool is_new = std::erase(found->second.untaken, to) > 0;
  if (counts_in_callee) open_.insert(from);
  if (found->second.untaken.empty()) open_.erase(from);
  return is_new;
}

bool BuildCoverage::add(const InventedSide& side, const InventedSide& other) {
  bool is_new = edges_.insert(0).second;
  for (const auto [function, is_library] : side.entered) {
    if (is_library || !functions_.insert(function).second) continue;
    is_new = true;
    const emu::Instruction call{.flow = emu::Flow::call, .target = function};
    if (emu::import_reached(pairing_.image(build_), call) == nullptr &&
        !emu::is_runtime_helper(pairing_.binary(build_).usage, function))
      add_function(function, pairing_.function_at(build_, function).has_value());
  }
  const std::vector<emu::Step>& steps = side.trace.steps;
  std::uint64_t unshared = 0;
  if (has_callees_) {
    const std::vector<Place> tested = places_tested(other);
    for (std::size_t at = 0; at < side.memory.reads.size(); ++at) {
      if (!std::ranges::binary_search(tested, side.memory.reads[at].place))
        unshared |= 1ULL << at % 64;
    }
  }
  std::uint64_t sources = 0;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const emu::Instruction& instruction = *steps[at].instruction;
    if (instruction.condition && instruction.selects()) {
      is_new |= take(instruction.address,
                     Routine::outcome_of(emu::holds(*instruction.condition, steps[at].eflags)),
                     sources != 0);
    } else if ((instruction.flow == emu::Flow::branch ||
                (instruction.flow == emu::Flow::jump && !instruction.target)) &&
               at + 1 < steps.size()) {
      is_new |= take(instruction.address, steps[at + 1].instruction->address, sources != 0);
    }
    if ((instruction.writes & emu::flags_state) != 0)
      sources = side.shadow.operands[at].sources & unshared;
  }
  for (std::size_t at = 0; is_new && at < steps.size(); ++at) {
    if (const auto found = instructions_.find(steps[at].instruction->address.value);
        found != instructions_.end())
      found->second = true;
  }
  return is_new;
}

void BuildCoverage::rule_out_the_impossible() {
  for (const Address function : functions_) {
    const emu::ControlFlow& flow = pairing_.binary(build_).usage.flow_of(function);
    const bool has_open = std::ranges::any_of(
        open_, [&](Address branch) { return flow.instructions.contains(branch); });
    if (!has_open || !proved_.insert(function).second) continue;
    const emu::Impossible impossible =
        emu::impossible_in(with_constants(flow, pairing_.binary(build_)), function);
    for (const emu::Instruction* instruction : own_code(pairing_, build_, function)) {
      const Address address = instruction->address;
      if (const auto known = instructions_.find(address.value);
          known != instructions_.end() && !known->second &&
          impossible.instructions.contains(address)) {
        instructions_.erase(known);
        ++unreachable_;
      }
      const auto found = branches_.find(address);
      if (found == branches_.end()) continue;
      const auto removed =
          static_cast<std::uint32_t>(std::erase_if(found->second.untaken, [&](Address to) {
            return Routine::is_outcome(to)
                       ? impossible.outcomes.contains({address, to == Routine::outcome_of(true)})
                       : impossible.directions.contains({address, to});
          }));
      if (!found->second.is_in_callee) directions_ -= removed;
      if (found->second.untaken.empty()) open_.erase(address);
    }
  }
}

CoverageCounts BuildCoverage::counts() const {
  CoverageCounts counts{.instructions = static_cast<std::uint32_t>(instructions_.size()),
                        .directions = directions_,
                        .directions_covered = directions_,
                        .unreachable = unreachable_};
  for (const auto& [address, has_run] : instructions_)
    counts.instructions_covered += has_run ? 1 : 0;
  for (const auto& [address, branch] : branches_) {
    if (!branch.is_in_callee)
      counts.directions_covered -= static_cast<std::uint32_t>(branch.untaken.size());
  }
  return counts;
}

std::string BuildCoverage::describe_gap() const {
  if (lost_jump_)
    return fmt::format("the targets of the jump at {} in {} could not be read", lost_jump_,
                       name_of(build_));
  for (const bool in_callee : {false, true}) {
    for (const Address address : open_) {
      const Branch& branch = branches_.at(address);
      const auto known = instructions_.find(address.value);
      if (branch.is_in_callee != in_callee || (known != instructions_.end() && !known->second))
        continue;
      return fmt::format("`{}` at {} in {}{} {}", branch.instruction->text, address,
                         name_of(build_), in_callee ? ", in a callee that had to run," : "",
                         describe_untaken(branch.untaken[0]));
    }
  }
  return counts().reach(100) ? "" : fmt::format("some of {} never ran", name_of(build_));
}

}  // namespace doppel::diff
