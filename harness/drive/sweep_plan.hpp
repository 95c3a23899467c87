#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/judge/pair.hpp"

namespace doppel {

/// The inputs of a sweep, numbered from 0. The last axis changes fastest.
struct SweepPlan {
  /// About 45 days, at 40 million cases a second.
  static constexpr std::uint64_t limit = std::uint64_t{1} << 47;

  struct Axis {
    std::string name;
    std::uint32_t offset;  ///< In Case::bytes.
    NumberSet numbers;
    std::uint64_t count;
    std::string domain;  ///< "-1 to 64".

    /// The bits of the axis's value number `index`.
    [[nodiscard]] std::uint64_t at(std::uint64_t index) const;
  };

  /// Sweeps the inputs that match `over` or, with none, every input that `held` does not name;
  /// where those are too many, globals keep the image's values. `held` has "name=value" words.
  /// Throws Error if that is not a finite set within the limit.
  SweepPlan(const Pair& pair, const std::vector<std::string>& over,
            const std::vector<std::string>& held);

  std::vector<Axis> axes;
  std::uint64_t count = 1;
  Case base;
  std::vector<std::string> held_values;  ///< "name = value" for what could vary, but does not.
};

}  // namespace doppel
