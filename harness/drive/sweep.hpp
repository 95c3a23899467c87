#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "harness/drive/check.hpp"
#include "harness/drive/sweep_plan.hpp"
#include "harness/store/sweep_state.hpp"

namespace doppel {

struct SweepOptions {
  std::vector<std::string> over, held;  ///< See SweepPlan.
  std::uint32_t shard = 0;              ///< From 0.
  std::uint32_t shards = 1;
  std::uint32_t jobs = 1;
  std::filesystem::path state;  ///< The folder for progress. By default, one in the user's cache.
  bool restart = false;
  /// Called about once a second, with how many of the shard's inputs are done, and how many it has.
  std::function<void(std::uint64_t, std::uint64_t)> progress;
};

struct SweepResult : Result {
  SweepPlan plan;
  /// Every input of the plan has been run, here or by other shards, and none is held against the
  /// port.
  bool exhaustive = false;
  Stretch finished;  ///< Of all inputs if they are done; otherwise of this shard's.
  std::uint64_t run_now = 0;
  std::vector<std::uint32_t> shards_left;
  std::filesystem::path state;
};

/// Runs what is left of one shard in child processes, and stops at the first input that diverges
/// or is inconclusive. Progress is kept only for the same binary, program and plan. Throws Error.
SweepResult sweep(const Subject& subject, const SweepOptions& options);

}  // namespace doppel
