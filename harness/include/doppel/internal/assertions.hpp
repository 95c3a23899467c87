#pragma once

/// What <doppel/gtest.hpp> asks of the harness, which does not itself link GoogleTest.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace doppel {

inline constexpr std::uint64_t usual_property_cases = 20'000;

namespace internal {

struct Assertion {
  bool agrees = false;
  std::string text;
};

Assertion try_case(std::string_view routine, std::string_view inputs);
Assertion try_property(std::string_view routine, std::uint64_t cases, std::uint64_t seed);
/// The names that `pattern` selects. If none, the pattern itself, so that its test fails.
std::vector<std::string> routines_in(const std::string& pattern);

}  // namespace internal
}  // namespace doppel
