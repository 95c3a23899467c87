#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "harness/search/comparisons.hpp"
#include "harness/search/variables.hpp"

namespace doppel {

/// One comparison to be moved.
struct Goal {
  Comparison comparison;  ///< As it is now.
  /// What `left - right` should be. Of a float compare's, only the sign counts.
  std::int64_t difference = 0;
  /// Runs a case, and gives the same comparison if it is still reached.
  std::function<std::optional<Comparison>(const Case&)> observe;
};

/// Turns one of `variables` so that the goal is met, or as nearly as a short search gets. Gives
/// nothing if none of them brings it nearer. The result is adjusted and in the domain.
std::optional<Case> solve(const Schema& schema, const Case& values,
                          const std::vector<Variable>& variables, const Goal& goal, Random& random);

}  // namespace doppel
