#pragma once

#include "harness/compare/judge.hpp"

namespace doppel::diff {

/// A compiler that sees every call of a static function may build it for just the values that are
/// passed. This runs its callers, and gives those of each argument that has only a few, by offset.
std::map<std::int32_t, std::vector<std::uint32_t>> arguments_passed_to(Bench& bench,
                                                                       PairId function);

}  // namespace doppel::diff
