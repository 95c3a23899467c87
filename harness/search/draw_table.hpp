#pragma once

#include <array>
#include <cstdint>

#include "harness/model/number_set.hpp"
#include "harness/search/boundaries.hpp"
#include "harness/support/random.hpp"

namespace doppel {

/// Draws allowed values without a branch: it picks one of many short runs of bits, then a place in
/// that run. The runs are themselves a random sample, which `renew` keeps changing.
class DrawTable {
 public:
  /// How much of the table a draw may use. Each is a mask for a run's index.
  enum Reach : std::uint32_t {
    tiny = 63,    ///< Small and not negative: safe as the count of a loop.
    small = 127,  ///< Small.
    any = 511,
  };

  /// For a number.
  DrawTable(const NumberSet& allowed, const Constants& constants, Random& random);
  /// For a choice, such as a pointer's target: zero once in `zero_odds`, the other usual ones
  /// evenly, and now and then one that is only allowed.
  DrawTable(const NumberSet& allowed, std::uint32_t zero_odds);

  [[nodiscard]] std::uint64_t draw(Random& random, std::uint32_t reach = any) const {
    const std::uint64_t bits = random.next();
    const Run& run = runs_[bits * Random::step >> 55 & reach];
    return (run.first + scale(bits, run.count)) & mask_;
  }
  /// Replaces a few runs of a number's table with new samples.
  void renew(Random& random);
  /// Whether a tiny draw could give about this value.
  [[nodiscard]] bool is_tiny(std::uint64_t bits) const;

  const NumberSet& numbers;
  const Boundaries boundaries;

 private:
  struct Run {
    std::uint64_t first = 0;
    std::uint64_t count = 1;  ///< 0 stands for 2^64.
  };

  [[nodiscard]] Run sample(std::size_t index, Random& random) const;

  std::array<Run, any + 1> runs_;
  std::uint64_t mask_ = numbers.mask();
  bool is_choice_ = false;
  bool is_mostly_ = numbers.unrestricted && numbers.usual != numbers.allowed;
};

}  // namespace doppel
