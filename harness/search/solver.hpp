#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "harness/model/number_set.hpp"
#include "harness/search/comparisons.hpp"
#include "harness/support/random.hpp"

namespace doppel {

/// One of the variables that a comparison may depend on, with a value for it.
struct Setting {
  std::size_t variable = 0;
  const NumberSet* numbers = nullptr;
  std::uint64_t bits = 0;
};

/// One comparison to be moved.
struct Goal {
  Comparison comparison;  ///< As it is now.
  /// What `left - right` should be. Of a float compare's, only the sign counts.
  std::int64_t difference = 0;
  /// Runs the case with one change, and gives the same comparison if it is still reached.
  std::function<std::optional<Comparison>(const Setting&)> observe;
};

/// Changes one of the settings that a case has `now` so that the goal is met, or as nearly as a
/// short search gets. Gives nothing if none of them brings it nearer.
std::optional<Setting> solve(const std::vector<Setting>& now, const Goal& goal, Random& random);

}  // namespace doppel
