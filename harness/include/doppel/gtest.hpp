#pragma once

/// GoogleTest assertions about bound routines. Link the bindings into the test program.

#include <gtest/gtest.h>

#include <algorithm>

#include "doppel/internal/assertions.hpp"

namespace doppel {
namespace internal {

inline testing::AssertionResult to_assertion(const Assertion& assertion) {
  return testing::AssertionResult(assertion.agrees) << assertion.text;
}

inline std::string test_name(const testing::TestParamInfo<std::string>& routine) {
  std::string name = routine.param;
  std::ranges::replace(name, '.', '_');
  return name;
}

}  // namespace internal

/// Whether both sides finish and agree on one case:
/// `EXPECT_TRUE(agrees("game.move", "actor.x = -1; speed = 4096"))`. A case that is out of domain,
/// inconclusive or excused fails, as does a name that does not exist.
inline testing::AssertionResult agrees(std::string_view routine, std::string_view inputs) {
  return internal::to_assertion(internal::try_case(routine, inputs));
}

/// Whether they agree on random cases, as a RapidCheck property. A failure shows a shrunk case.
inline testing::AssertionResult agrees_on_random_cases(std::string_view routine,
                                                       std::uint64_t cases = usual_property_cases,
                                                       std::uint64_t seed = 1) {
  return internal::to_assertion(internal::try_property(routine, cases, seed));
}

}  // namespace doppel

// NOLINTBEGIN(bugprone-macro-parentheses): `suite` names a class.
/// One test for each routine that `pattern` selects: `DOPPEL_PROPERTIES(Game, "game.*");`.
#define DOPPEL_PROPERTIES(suite, pattern)                                                          \
  class suite : public ::testing::TestWithParam<std::string> {};                                   \
  TEST_P(suite, AgreesOnRandomCases) {                                                             \
    EXPECT_TRUE(::doppel::agrees_on_random_cases(GetParam()));                                     \
  }                                                                                                \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::ValuesIn(::doppel::internal::routines_in(pattern)), \
                           ::doppel::internal::test_name)
// NOLINTEND(bugprone-macro-parentheses)
