#pragma once

/// What a case covers on both sides, as libFuzzer counts it.

#include <cstdint>
#include <set>
#include <vector>

#include "harness/judge/pair.hpp"

namespace doppel {

/// An edge of the original or of the port, and roughly how often one run took it. The edge is the
/// same number in every process of one program.
struct Feature {
  std::uint64_t edge;
  std::uint8_t bucket;

  auto operator<=>(const Feature&) const = default;
};

/// Forgets the counts so far. libFuzzer does the same before each execution.
void clear_counters(Pair& pair);
/// What has run since then, sorted.
std::vector<Feature> counted_features(Pair& pair);

struct Measured {
  Judgement judgement;
  std::vector<Feature> features;
  /// Adds a passing case's features to `known`. False if none is new.
  bool adds_to(std::set<Feature>& known) const;
};

Measured measure(Pair& pair, const Case& values);

}  // namespace doppel
