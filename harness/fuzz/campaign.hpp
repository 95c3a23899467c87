#pragma once

/// Fuzzes many routines at once, within a time budget.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/fuzz/worker.hpp"
#include "harness/model/result.hpp"

namespace doppel {

/// A process that spends longer on one case counts as stuck.
inline constexpr unsigned seconds_for_a_case = 20;

struct FuzzOptions {
  double seconds = 60;
  std::uint32_t jobs = 1;
  std::uint64_t seed = 1;
  std::uint32_t findings_a_cause = 3;
};

/// `cases` counts comparisons, repeated inputs included; `seconds` adds up all of its workers.
struct FuzzResult : Result {
  bool fuzzed = true;  ///< False if only a recording is at hand.

  std::uint64_t new_seeds = 0;
  std::vector<Finding> findings;
};

struct FuzzProgress {
  double seconds = 0;
  std::uint64_t cases = 0, new_seeds = 0, findings = 0;
  std::vector<std::string> running;
};

struct FuzzObserver {
  std::function<void(const FuzzProgress&)> progress;  ///< Many times a second.
  /// Called once its file is complete.
  std::function<void(const std::string& routine, const Finding&)> found;
};

/// Shares out the time in short turns, each in a new process. SIGINT or SIGTERM ends it early.
std::vector<FuzzResult> fuzz(const std::vector<Subject>& subjects, const FuzzOptions& options,
                             const FuzzObserver& observer);

/// The worst status of those that were fuzzed; inconclusive if none was.
Status status_of(const std::vector<FuzzResult>& results);

}  // namespace doppel
