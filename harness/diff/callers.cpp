#include "harness/diff/callers.hpp"

#include "harness/compare/search.hpp"

namespace doppel::diff {
namespace {

/// Through helpers that have no counterpart. Empty if not all are known.
std::set<PairId> paired_callers(const Pairing& pairing, Address function) {
  constexpr std::size_t most = 12;
  Binary& binary = pairing.binary(original);
  std::set<PairId> callers;
  std::vector<Address> open{function};
  for (std::size_t at = 0; at < open.size(); ++at) {
    if (open.size() + callers.size() > most ||
        binary.references.any_to({open[at], open[at] + 1}, [](const auto&) { return true; }))
      return {};
    for (const Address site : binary.callers_of(open[at])) {
      const Address caller = binary.function_before(site);
      if (const std::optional<PairId> pair = pairing.function_at(original, caller)) {
        callers.insert(*pair);
      } else if (!std::ranges::contains(open, caller)) {
        open.push_back(caller);
      }
    }
  }
  return callers;
}

}  // namespace

std::map<std::int32_t, std::vector<std::uint32_t>> arguments_passed_to(Bench& bench,
                                                                       PairId function) {
  constexpr std::size_t most_values = 8;
  constexpr std::uint64_t cases = 100;
  constexpr std::uint64_t patience = 30'000;
  std::map<std::int32_t, std::set<std::uint32_t>> seen;
  std::set<std::int32_t> open;
  for (const PairId caller :
       paired_callers(bench.pairing, bench.pairing[function].start(original))) {
    PairJudge judge(bench, caller, 1);
    judge.plan.runs.erase(function);
    PairSearch(judge, [&](InventedCase& values) {
      const bool has_finished = judge.run_both(values);
      for (const Call& call : judge.sides[original]->observation.calls) {
        std::int32_t offset = 0;
        for (const Word& word : call.pair == function ? call.arguments : std::vector<Word>{}) {
          if (word.anchor || word.mask != ~0U) open.insert(offset);
          if (seen[offset].size() <= most_values) seen[offset].insert(word.bits);
          offset += 4;
        }
      }
      return has_finished ? PairSearch::Fate::compared : PairSearch::Fate::dropped;
    }).run(cases, patience);
  }
  std::map<std::int32_t, std::vector<std::uint32_t>> passed;
  for (const auto& [offset, values] : seen) {
    if (values.size() <= most_values && !open.contains(offset)) passed[offset].assign_range(values);
  }
  return passed;
}

}  // namespace doppel::diff
