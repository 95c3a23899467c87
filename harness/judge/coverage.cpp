#include "harness/judge/coverage.hpp"

#include <algorithm>

#include "emu/support/format.hpp"

namespace doppel {
namespace {

/// Adds the code behind the targets that indirect jumps were seen to take.
void follow_observed(const emu::Image& image, const std::set<Address>& stops,
                     const std::vector<emu::Edge>& edges, emu::ControlFlow& flow) {
  for (bool grew = true; std::exchange(grew, false);) {
    for (const Address jump : std::set(flow.unresolved)) {
      for (const emu::Edge& edge : edges) {
        const Address target = edge.block.begin;
        if (edge.from != flow.instructions.at(jump).next() || !image.is_code(target) ||
            flow.instructions.contains(target))
          continue;
        emu::ControlFlow more = emu::follow(image, target, stops);
        grew |= !more.instructions.empty();
        flow.instructions.merge(more.instructions);
        flow.directions.merge(more.directions);
        flow.unresolved.merge(more.unresolved);
      }
    }
  }
}

}  // namespace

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

Coverage measure_coverage(const Subject& subject, const EmulatedSide& side) {
  const emu::Image& image = side.image;
  const Routine& routine = subject.routine;
  const Address entry = side.targets.entry;
  const std::set<Address>& stops = side.targets.stops;
  const std::vector<emu::Edge>& edges = side.machine().edges.accepted();
  Coverage coverage{emu::follow(image, entry, stops)};
  follow_observed(image, stops, edges, coverage.flow);
  const auto& instructions = coverage.flow.instructions;
  std::set<Address> ran;
  std::set<Coverage::Direction> passages;
  for (const emu::Edge& edge : edges) {
    passages.emplace(edge.from, edge.block.begin);
    for (auto at = instructions.find(edge.block.begin);
         at != instructions.end() && at->first < edge.block.end;
         at = instructions.find(at->second.next())) {
      ran.insert(at->first);
    }
  }
  const auto is_excluded = [&](Address address) {
    return std::ranges::any_of(routine.unreachable, [&](const Routine::Unreachable& rule) {
      return rule.code.contains(address);
    });
  };
  for (const auto& [address, instruction] : instructions) {
    (is_excluded(address)    ? coverage.excluded
     : ran.contains(address) ? coverage.covered
                             : coverage.missed)
        .insert(address);
  }
  for (const auto& [branch, destinations] : coverage.flow.directions) {
    for (const Address destination : destinations) {
      const bool declared =
          std::ranges::any_of(routine.unreachable, [&](const Routine::Unreachable& rule) {
            return rule.branch == branch && rule.destination == destination;
          });
      if (declared || is_excluded(branch) || is_excluded(destination)) continue;
      const bool taken = passages.contains({instructions.at(branch).next(), destination});
      (taken ? coverage.taken : coverage.not_taken).emplace(branch, destination);
    }
  }
  if (coverage.covered.empty() && coverage.missed.empty()) {
    coverage.violations.emplace_back("all of its code is declared unreachable or missing");
  }
  for (const Routine::Unreachable& rule : routine.unreachable) {
    const auto reached = ran.lower_bound(rule.code.begin);
    const auto branch = instructions.find(rule.branch);
    if (reached != ran.end() && rule.code.contains(*reached)) {
      coverage.violations.push_back(
          fmt::format("{} ran, but is declared unreachable ({})", *reached, rule.reason));
    } else if (branch != instructions.end() &&
               passages.contains({branch->second.next(), rule.destination})) {
      coverage.violations.push_back(
          fmt::format("the branch at {} went to {}, which is declared never to happen ({})",
                      rule.branch, rule.destination, rule.reason));
    }
  }
  return coverage;
}

}  // namespace doppel
