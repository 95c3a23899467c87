#pragma once

#include <algorithm>

#include "harness/declare/declarations.hpp"

namespace doppel {

/// A copy of `routine` that soon gives up on a mutant that loops, but has room for cases that ran
/// `longest` blocks unchanged.
inline Routine with_small_budget(Routine routine, std::int64_t longest) {
  const std::int64_t budget = 4 * longest + 1000;
  routine.budget = std::min(routine.budget.value_or(budget), budget);
  return routine;
}

}  // namespace doppel
