#include "harness/fuzz/features.hpp"

#include <algorithm>
#include <array>

#include "harness/probes/probes.hpp"

namespace doppel {
namespace {

std::span<std::uint8_t> port_counters() { return {probes.counters, Probes::counter_count}; }

std::uint8_t bucket_of(std::uint8_t count) {
  constexpr std::array<std::uint8_t, 7> starts{2, 3, 4, 8, 16, 32, 128};
  return static_cast<std::uint8_t>(std::ranges::upper_bound(starts, count) - starts.begin());
}

}  // namespace

void clear_counters(Pair& pair) {
  static std::array<std::uint8_t, Probes::counter_count> for_the_port;
  if (probes.counters == nullptr) probes.counters = for_the_port.data();
  std::ranges::fill(port_counters(), 0);
  std::ranges::fill(inline_counters(), 0);
  static std::array<std::uint8_t, emu::Edges::counter_count> without_a_fuzzer;
  if (pair.emulated().machine().counters == nullptr)
    pair.emulated().machine().counters = without_a_fuzzer.data();
  std::fill_n(pair.emulated().machine().counters, emu::Edges::counter_count, 0);
}

std::vector<Feature> counted_features(Pair& pair) {
  std::vector<Feature> features;
  const std::span<const std::uint8_t> port =
      inline_counters().empty() ? port_counters() : inline_counters();
  for (std::size_t index = 0; index < port.size(); ++index) {
    // The original's keys end in a code address, so never in 32 zero bits.
    if (port[index] != 0) features.push_back({index << 32, bucket_of(port[index])});
  }
  emu::Machine& machine = pair.emulated().machine();
  for (const emu::Edge& edge : machine.edges.accepted()) {
    const std::uint64_t key = emu::Edges::key_of(edge.from, edge.block.begin);
    const std::uint8_t count = machine.counters[machine.edges.find(key).counter];
    if (count != 0) features.push_back({key, bucket_of(count)});
  }
  for (const emu::Choice outcome : machine.edges.accepted_outcomes()) {
    // Only that it has happened counts, since its hook goes once both outcomes have.
    const std::uint64_t key = emu::Edges::key_of(outcome);
    if (machine.counters[machine.edges.find(key).counter] != 0) features.push_back({key, 0});
  }
  std::ranges::sort(features);
  return features;
}

bool Measured::adds_to(std::set<Feature>& known) const {
  const std::size_t before = known.size();
  if (judgement.passes()) known.insert(features.begin(), features.end());
  return known.size() > before;
}

Measured measure(Pair& pair, const Case& values) {
  clear_counters(pair);
  Judgement judgement = pair.judge(values);
  // The judge runs the sides several times when it meets a new edge.
  if (judgement.covers_more) {
    clear_counters(pair);
    judgement = pair.judge(values);
  }
  return {judgement, counted_features(pair)};
}

}  // namespace doppel
