#include "harness/pairing/recognition.hpp"

#include <algorithm>
#include <ranges>

#include "emu/support/words.hpp"
#include "harness/pairing/names.hpp"
#include "harness/pairing/probe.hpp"

namespace doppel::diff {
namespace {

/// Who calls what, by the paired functions that do.
struct Calls {
  std::map<std::string, std::set<PairId>> of_runtime;
  std::map<Address, std::set<PairId>> of_unnamed;
};

Calls calls_in(const Pairing& pairing, Build build) {
  Binary& binary = pairing.binary(build);
  Calls calls;
  const auto add_callers = [&](std::set<PairId>& callers, Address site) {
    if (const auto pair = pairing.function_at(build, binary.function_before(site)))
      callers.insert(*pair);
  };
  const auto name_of_import = [](const emu::Import* import) {
    const bool is_runtimes = import != nullptr && (emu::runtime_version(import->library) ||
                                                   emu::is_gcc_library(import->library));
    return is_runtimes ? runtime_name(import->name) : "";
  };
  binary.references.for_each([&](Address target, Address site) {
    if (const std::string name = name_of_import(binary.image.import_at(target));
        !name.empty() && binary.image.is_code(site))
      add_callers(calls.of_runtime[name], site);
  });
  for (const auto& [target, sites] : emu::direct_calls(binary.image)) {
    if (!binary.image.is_code(target) || pairing.function_at(build, binary.skip_thunks(target)))
      continue;
    const RuntimeCopy* copy = pairing.runtime_at(build, target);
    const emu::Import* import =
        emu::import_reached(binary.image, {.flow = emu::Flow::call, .target = target});
    const std::string name = copy != nullptr ? copy->name : name_of_import(import);
    const bool is_unnamed =
        copy == nullptr && import == nullptr && !binary.image.names_every_object;
    if (name.empty() && !is_unnamed) continue;
    for (const Address site : sites)
      add_callers(name.empty() ? calls.of_unnamed[target] : calls.of_runtime[name], site);
  }
  std::erase_if(calls.of_unnamed, [](const auto& each) { return each.second.empty(); });
  std::erase_if(calls.of_runtime, [](const auto& each) { return each.second.empty(); });
  return calls;
}

/// The share of the callers of either that call both.
double overlap(const std::set<PairId>& left, const std::set<PairId>& right) {
  const auto shared = static_cast<double>(
      std::ranges::count_if(left, [&](PairId id) { return right.contains(id); }));
  return shared / (static_cast<double>(left.size() + right.size()) - shared);
}

void recognise_in(Pairing& pairing, Build build, const Both<Calls>& calls) {
  constexpr std::size_t most_candidates = 12;
  std::map<Address, RuntimeCopy>& runtime = pairing.runtime[build];
  std::optional<Prober> prober;
  const auto probe = [&](Address function, std::string_view name) {
    if (!prober) prober.emplace(pairing.image(build));
    return prober->probe(function, name);
  };
  std::erase_if(runtime, [&](const auto& each) {
    const bool is_toolchains =
        std::ranges::any_of(pairing.image(build).symbol_rows, [&](const emu::Symbol& symbol) {
          return symbol.address == each.first && symbol.is_toolchains;
        });
    return !each.second.name.empty() && !pairing.function_at(build, each.first) && !is_toolchains &&
           probe(each.first, each.second.name) == Prober::Finding::differs;
  });

  struct Guess {
    double overlap;
    Address function;
    std::string name;
  };
  std::vector<Guess> guesses;
  // `free` is probed with `malloc`, and `srand` with `rand`.
  std::vector<std::pair<std::string, std::set<PairId>>> wanted(std::from_range,
                                                               calls[other_than(build)].of_runtime);
  std::ranges::stable_partition(wanted, [](const auto& each) { return each.first != "free"; });
  for (const auto& [name, callers] : wanted) {
    std::vector<Guess> candidates;
    for (const auto& [function, own_callers] : calls[build].of_unnamed) {
      if (const double share = overlap(callers, own_callers); share > 0)
        candidates.push_back({share, function, name});
    }
    std::ranges::stable_sort(candidates, std::greater{}, &Guess::overlap);
    bool is_found = calls[build].of_runtime.contains(name);
    std::vector<Guess> untold;
    for (const Guess& candidate : candidates | std::views::take(most_candidates)) {
      if (runtime.contains(candidate.function)) continue;
      const Prober::Finding finding = probe(candidate.function, name);
      if (finding == Prober::Finding::same)
        runtime[candidate.function] = {name, RuntimeCopy::Basis::behaviour};
      if (finding == Prober::Finding::cannot_tell && candidate.overlap > 0.5)
        untold.push_back(candidate);
      is_found |= finding == Prober::Finding::same;
    }
    if (!is_found) guesses.append_range(untold);
  }
  // What needs Windows cannot be probed, but it is called from where the import is.
  std::ranges::stable_sort(guesses, std::greater{}, &Guess::overlap);
  std::set<std::string> guessed;
  for (const Guess& guess : guesses) {
    const bool has_rival = std::ranges::any_of(guesses, [&](const Guess& other) {
      return &other != &guess && other.overlap == guess.overlap &&
             !runtime.contains(other.function) && !guessed.contains(other.name) &&
             (other.function == guess.function || other.name == guess.name);
    });
    if (!has_rival && !runtime.contains(guess.function) && guessed.insert(guess.name).second)
      runtime[guess.function] = {guess.name, RuntimeCopy::Basis::callers};
  }
}

}  // namespace

void recognise_runtime(Pairing& pairing) {
  const Both<Calls> calls{calls_in(pairing, original), calls_in(pairing, rebuilt)};
  for (const Build build : both_builds) recognise_in(pairing, build, calls);
  std::erase_if(pairing.unpaired, [&](const Unpaired& name) {
    return pairing.runtime_at(name.build, name.address) != nullptr;
  });
}

}  // namespace doppel::diff
