#pragma once

/// What a case covers on both sides, as libFuzzer counts it.

#include <cstdint>
#include <set>
#include <vector>

#include "harness/compare/session.hpp"

namespace doppel {

/// An edge of the original or of the port, and roughly how often one run took it. The edge is the
/// same number in every process of one program.
struct Feature {
  std::uint64_t edge;
  std::uint8_t bucket;

  auto operator<=>(const Feature&) const = default;
};

/// Forgets the counts so far. libFuzzer does the same before each execution.
void clear_counters(Session& session);
/// What has run since then, sorted.
std::vector<Feature> counted_features(Session& session);

struct Measured {
  Verdict verdict;
  std::vector<Feature> features;

  /// Whether it would do as a seed: both sides ran, and `check` accepts it.
  [[nodiscard]] bool passes() const {
    return verdict == Verdict::agree || verdict == Verdict::excused;
  }
  /// Adds a passing case's features to `known`. False if none is new.
  bool adds_to(std::set<Feature>& known) const;
};

Measured measure(Session& session, const Case& values);

}  // namespace doppel
