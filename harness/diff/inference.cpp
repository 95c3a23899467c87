#include "harness/diff/inference.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <sstream>

#include "harness/compare/search.hpp"

namespace doppel::diff {
namespace {

/// How sure one function is of each pair of addresses.
using Votes = std::map<Both<Address>, std::uint32_t>;
constexpr std::uint32_t weak = 1;
constexpr std::uint32_t strong = 1000;

/// Runs a function with the nth unpaired global that each build reads as one input, and sees which
/// order of them makes the builds agree.
class Witness {
 public:
  Witness(Bench& bench, PairId function) : judge_(bench, function, 1) {
    bench.sides[original]->memory.loose_order = &first_order_;
    bench.sides[rebuilt]->memory.loose_order = &order_;
  }

  Votes testify() && {
    constexpr std::uint64_t cases = 24;
    constexpr std::uint64_t patience = 15'000;
    PairSearch(judge_, [this](InventedCase& values) {
      order_.clear();
      if (!judge_.run_both(values)) return PairSearch::Fate::dropped;
      if (is_news()) weigh(values);
      return PairSearch::Fate::compared;
    }).run(cases, patience);
    return std::move(votes_);
  }

 private:
  [[nodiscard]] std::vector<LooseAccess> accesses(Build build, bool writes) const {
    std::vector<LooseAccess> found;
    for (const LooseAccess& access : judge_.sides[build]->observation.loose) {
      if (access.is_write != writes) continue;
      if (writes)
        std::erase_if(
            found, [&](const LooseAccess& earlier) { return earlier.address == access.address; });
      found.push_back(access);
    }
    return found;
  }

  /// What lies just past a global may be a field of it, which the other build has accessed too.
  void vote_for_fields(Build build) {
    const Pairing& pairing = judge_.bench.pairing;
    const Build other = other_than(build);
    for (const LooseAccess& access :
         judge_.sides[build]->observation.loose | std::views::take(64)) {
      std::optional<PairId> global;
      for (std::uint32_t back = 1; back <= 64 && !global; ++back)
        global = pairing.global_at(build, access.address - back);
      if (!global) continue;
      Both<Address> addresses;
      addresses[build] = access.address;
      addresses[other] =
          pairing[*global].start(other) + (access.address - pairing[*global].start(build));
      if (pairing[*global].range[other].contains(addresses[other]) &&
          std::ranges::any_of(judge_.sides[other]->trace.accesses, [&](const emu::Access& each) {
            return each.range.contains(addresses[other]);
          }))
        votes_[addresses] = 2 * strong;
    }
  }

  /// The same few addresses need not be weighed again and again.
  bool is_news() {
    constexpr std::uint32_t most_looks = 6;
    Comparer comparer = judge_.comparer();
    comparer.first();
    for (const Both<Address>& pointers : comparer.pointers.unknown) votes_[pointers] = strong;
    for (const Build build : both_builds) vote_for_fields(build);
    const std::vector<LooseAccess>& loose = judge_.sides[original]->observation.loose;
    bool is_new = false;
    for (const LooseAccess& access : loose)
      is_new |= ++looks_[access.address] <= most_looks && looks_.size() < 200;
    return is_new;
  }

  [[nodiscard]] bool are_alike(const LooseAccess& left, const LooseAccess& right) const {
    const Pairing& pairing = judge_.bench.pairing;
    const Both<Address> addresses{left.address, right.address};
    return left.size == right.size &&
           Pointers(pairing).differences(addresses, left.size, 1).empty();
  }

  [[nodiscard]] std::uint32_t value_of(const LooseAccess& write, Build build) {
    const Input input = write.word.anchor ? judge_.world.pointer_to(Address{write.word.bits}, build)
                                          : Input{.bits = write.word.bits & write.word.mask};
    return write.word.anchor && input.region == Places::none
               ? 1
               : input.bits + 0x9E3779B9 * input.region;
  }

  /// In how many things the last runs differ.
  std::size_t distance() {
    Both<std::multiset<std::uint32_t>> written;
    for (const Build build : both_builds) {
      for (const LooseAccess& write : accesses(build, true))
        written[build].insert(value_of(write, build));
    }
    std::vector<std::uint32_t> unmatched;
    std::ranges::set_symmetric_difference(written[original], written[rebuilt],
                                          std::back_inserter(unmatched));
    const std::optional<Discrepancy> discrepancy = judge_.comparer().first();
    return unmatched.size() + (discrepancy && discrepancy->doubt.empty() ? 1 : 0);
  }

  std::size_t distance_after_swap(InventedCase& values, std::size_t left, std::size_t right) {
    std::swap(order_[left], order_[right]);
    return judge_.run(rebuilt, values).is_finished() ? distance() : ~0UZ;
  }

  void vote(Address left, Address right, std::uint32_t weight) {
    std::uint32_t& known = votes_[{left, right}];
    known = std::max(known, weight);
  }

  void weigh(InventedCase& values) {
    constexpr std::size_t most_swapped = 10;
    const std::vector<LooseAccess> own = accesses(original, false);
    const std::size_t count = std::min({own.size(), accesses(rebuilt, false).size(), most_swapped});
    order_.resize(count);
    std::ranges::iota(order_, 0U);
    std::size_t best = distance();
    std::vector<bool> is_interchangeable(count);
    for (bool has_improved = true; std::exchange(has_improved, false);) {
      is_interchangeable.assign(count, false);
      for (std::size_t left = 0; left < count; ++left) {
        for (std::size_t right = left + 1; right < count; ++right) {
          const std::size_t swapped = distance_after_swap(values, left, right);
          if (swapped == best && are_alike_in_original(own[order_[left]], own[order_[right]]))
            is_interchangeable[left] = is_interchangeable[right] = true;
          has_improved |= swapped < best;
          if (swapped >= best) std::swap(order_[left], order_[right]);
          best = std::min(best, swapped);
        }
      }
    }
    judge_.run(rebuilt, values);
    const std::vector<LooseAccess> others = accesses(rebuilt, false);
    const bool is_sure = best == 0 && own.size() == others.size();
    for (std::size_t at = 0; at < std::min(own.size(), others.size()); ++at) {
      const LooseAccess& match = own[at < count ? order_[at] : at];
      const bool is_only_one =
          own.size() == 1 && others.size() == 1 && match.size == others[at].size;
      if (are_alike(match, others[at]) || is_only_one)
        vote(match.address, others[at].address,
             is_sure && at < count && !is_interchangeable[at] ? strong
             : is_sure                                        ? 2 * weak
                                                              : weak);
    }
    weigh_writes(best == 0);
  }

  [[nodiscard]] bool are_alike_in_original(const LooseAccess& left,
                                           const LooseAccess& right) const {
    const emu::Image& image = judge_.bench.pairing.image(original);
    return left.size == right.size &&
           std::ranges::equal(image.from(left.address).first(left.size),
                              image.from(right.address).first(right.size));
  }

  void weigh_writes(bool is_sure) {
    Both<std::multimap<std::pair<std::uint32_t, std::uint32_t>, Address>> by_value;
    Both<std::vector<LooseAccess>> writes;
    for (const Build build : both_builds) {
      writes[build] = accesses(build, true);
      for (const LooseAccess& write : writes[build])
        by_value[build].emplace(std::pair(write.size, value_of(write, build)), write.address);
    }
    for (auto own = by_value[original].begin(); own != by_value[original].end();) {
      const auto key = own->first;
      const bool is_unique =
          by_value[original].count(key) == 1 && by_value[rebuilt].count(key) == 1;
      for (auto other = by_value[rebuilt].lower_bound(key);
           own != by_value[original].end() && own->first == key; ++own) {
        if (other != by_value[rebuilt].end() && other->first == key)
          vote(own->second, (other++)->second, is_unique && is_sure ? strong : 2 * weak);
      }
    }
    // The function may be wrong about the value.
    for (std::size_t at = 0; !is_sure && writes[original].size() == writes[rebuilt].size() &&
                             at < writes[original].size();
         ++at) {
      if (writes[original][at].size == writes[rebuilt][at].size)
        vote(writes[original][at].address, writes[rebuilt][at].address, weak);
    }
  }

  PairJudge judge_;
  std::vector<std::uint32_t> first_order_, order_;
  std::map<Address, std::uint32_t> looks_;
  Votes votes_;
};

/// The paired functions that refer to something unpaired, themselves or in an unpaired helper.
std::vector<PairId> witnesses_in(const Pairing& pairing) {
  Both<std::set<PairId>> found;
  for (const Build build : both_builds) {
    Binary& binary = pairing.binary(build);
    std::set<Address> helpers;
    const std::function<void(Address)> add_owner = [&](Address site) {
      const Address function = binary.function_before(site);
      if (const std::optional<PairId> pair = pairing.function_at(build, function))
        found[build].insert(*pair);
      if (pairing.function_at(build, function) || pairing.runtime_at(build, function) != nullptr ||
          !helpers.insert(function).second)
        return;
      for (const Address caller : binary.callers_of(function)) add_owner(caller);
    };
    binary.references.for_each([&](Address target, Address site) {
      if (!binary.image.is_code(site) || binary.image.import_at(target) != nullptr) return;
      const bool is_callback =
          binary.image.is_code(target) && !pairing.function_at(build, binary.skip_thunks(target)) &&
          pairing.runtime_at(build, target) == nullptr && binary.image.from(site - 1)[0] >= 0x68 &&
          !binary.usage.flow_of(binary.function_before(site)).instructions.contains(target) &&
          binary.function_before(site) != binary.function_before(target - 1);
      if (is_callback || (binary.is_writable(target) && !pairing.global_at(build, target) &&
                          binary.is_variable(target)))
        add_owner(site);
    });
  }
  found[original].merge(found[rebuilt]);
  return {found[original].begin(), found[original].end()};
}

Votes gather_votes(const Pairing& pairing, std::uint32_t jobs) {
  constexpr double most_seconds = 60;
  const std::vector<PairId> witnesses = witnesses_in(pairing);
  Votes all;
  const auto prepare = [&]() -> std::function<std::string(std::size_t)> {
    return [&, bench = std::make_shared<Bench>(pairing)](std::size_t index) {
      std::string text;
      for (const auto& [addresses, weight] : Witness(*bench, witnesses[index]).testify())
        text +=
            fmt::format("{} {} {}\n", addresses[original].value, addresses[rebuilt].value, weight);
      return text;
    };
  };
  run_in_workers(
      witnesses.size(), jobs, most_seconds, prepare, [&](std::size_t, const ChildResult& result) {
        std::istringstream lines(result.ending == ChildResult::Ending::returned ? result.text : "");
        Both<Address> addresses;
        for (std::uint32_t weight = 0;
             lines >> addresses[original].value >> addresses[rebuilt].value >> weight;)
          all[addresses] += weight;
      });
  return all;
}

/// Pointers at the same place of a paired global's first value are counterparts.
void infer_from_data(Pairing& pairing) {
  for (PairId id = 0; id < pairing.all.size(); ++id) {
    if (pairing[id].is_code) continue;
    Pointers pointers(pairing);
    compare_first_values(pairing, id, pointers);
    for (const Both<Address>& addresses : pointers.unknown) pairing.infer(addresses);
  }
}

}  // namespace

void infer_pairs(Pairing& pairing, std::uint32_t jobs) {
  constexpr int most_rounds = 5;
  infer_from_data(pairing);
  for (int round = 1; round <= most_rounds; ++round) {
    const Votes votes = gather_votes(pairing, jobs);
    std::vector<std::pair<Both<Address>, std::uint32_t>> ranked(votes.begin(), votes.end());
    std::ranges::stable_sort(ranked, std::greater{}, [](const auto& vote) { return vote.second; });
    // A pair that is sure may settle those that are not, so they wait for it.
    bool has_sure = false;
    bool has_any = false;
    for (const auto& [addresses, weight] : ranked) {
      if (weight < strong && has_sure && round < most_rounds - 1) break;
      if (!pairing.infer(addresses)) continue;
      has_any = true;
      has_sure |= weight >= strong;
    }
    if (!has_any) return;
    infer_from_data(pairing);
  }
}

}  // namespace doppel::diff
