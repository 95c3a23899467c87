#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "tests/subjects.hpp"

namespace doppel::bench {

/// One figure, beside the one that it is judged against.
struct Row {
  std::string measure;
  std::string unit;
  double value = 0;
  std::string baseline_name;
  double baseline = 0;
  double ceiling = 0;  ///< The value if the original took no time.
};

using Rows = std::vector<Row>;

template <class Work>
double seconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// check's random phase against the plain harness, on the same cases.
Row measure_check(const Subject& subject);
/// Comparisons per second of the plain harness under libFuzzer. Runs once in a process.
double plain_fuzz_rate(const Subject& subject, double seconds);
Rows measure_sizes();
Rows measure_decoder();

}  // namespace doppel::bench
