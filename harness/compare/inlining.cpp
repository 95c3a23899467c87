#include "harness/compare/inlining.hpp"

#include <algorithm>

namespace doppel::diff {
namespace {

constexpr std::size_t most_helpers = 24;

bool is_another_function(const Pairing& pairing, Build build, Address address) {
  return pairing.entries[build].contains(address) || pairing.runtime_at(build, address) != nullptr;
}

/// With those of the helpers that run inside it.
std::set<PairId> callees_of(const Pairing& pairing, Build build, Address function,
                            const std::set<PairId>& runs) {
  std::set<PairId> callees;
  std::vector<Address> open{function};
  for (std::size_t at = 0; at < std::min(open.size(), most_helpers); ++at) {
    for (const emu::Instruction* instruction : own_code(pairing, build, open[at])) {
      if (!instruction->target) continue;
      const Address target = pairing.binary(build).skip_thunks(*instruction->target);
      const std::optional<PairId> pair = pairing.function_at(build, target);
      const bool is_call = instruction->flow == emu::Flow::call;
      if (pair && (is_call || target != open[at])) callees.insert(*pair);
      const bool runs_inside =
          pair ? runs.contains(*pair) : is_call && pairing.runtime_at(build, target) == nullptr;
      if (runs_inside && !std::ranges::contains(open, target)) open.push_back(target);
    }
  }
  return callees;
}

}  // namespace

std::vector<const emu::Instruction*> own_code(const Pairing& pairing, Build build,
                                              Address function) {
  Binary& binary = pairing.binary(build);
  const emu::ControlFlow& flow = binary.usage.flow_of(function);
  const auto ends_in = [&](const emu::Instruction& call) {
    if (call.flow != emu::Flow::call || !call.target) return false;
    const std::optional<PairId> pair = pairing.function_at(build, *call.target);
    const Build other = other_than(build);
    return binary.never_returns(*call.target) ||
           (pair && pairing.binary(other).never_returns(pairing[*pair].start(other)));
  };
  std::vector<const emu::Instruction*> code;
  std::set<Address> seen{function};
  for (std::vector<Address> open{function}; !open.empty();) {
    const auto found = flow.instructions.find(open.back());
    open.pop_back();
    if (found == flow.instructions.end()) continue;
    code.push_back(&found->second);
    if (ends_in(found->second)) continue;
    for (const Address next : flow.successors(found->second)) {
      const bool may_leave = next != found->second.next() || found->second.flow == emu::Flow::jump;
      if (!(may_leave && is_another_function(pairing, build, next)) && seen.insert(next).second)
        open.push_back(next);
    }
  }
  return code;
}

std::set<PairId> inlined_callees(const Pairing& pairing, PairId function) {
  std::set<PairId> runs;
  for (std::size_t known = ~0UZ;
       std::exchange(known, runs.size()) != runs.size() && runs.size() < most_helpers;) {
    Both<std::set<PairId>> callees;
    for (const Build build : both_builds)
      callees[build] = callees_of(pairing, build, pairing[function].start(build), runs);
    std::vector<PairId> lone;
    std::ranges::set_symmetric_difference(callees[original], callees[rebuilt],
                                          std::back_inserter(lone));
    std::erase_if(lone, [&](PairId id) { return runs.contains(id); });
    // What an inlined function calls is only called by one build until that function runs too.
    std::set<PairId> inner;
    for (const PairId id : lone) {
      const Build build = callees[original].contains(id) ? original : rebuilt;
      for (const PairId callee : callees_of(pairing, build, pairing[id].start(build), {})) {
        if (callee != id) inner.insert(callee);
      }
    }
    const bool any_outer =
        std::ranges::any_of(lone, [&](PairId id) { return !inner.contains(id); });
    for (const PairId id : lone) {
      if (!any_outer || !inner.contains(id)) runs.insert(id);
    }
  }
  return runs;
}

}  // namespace doppel::diff
