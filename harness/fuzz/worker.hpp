#pragma once

/// One turn at one routine: a child process that runs libFuzzer until its parent says stop.

#include <array>
#include <atomic>

#include "harness/model/subject.hpp"
#include "harness/support/children.hpp"

namespace doppel {

/// What a worker and its parent share. It outlives a worker that is killed.
struct WorkerState {
  std::atomic<bool> ready;  ///< The saved cases have been run.
  std::atomic<bool> stop;
  std::atomic<std::uint64_t> started, compared;  ///< Cases.
  std::atomic<std::uint64_t> new_seeds;
  std::size_t input_size;
  std::array<std::uint8_t, 16 << 20> input;  ///< The last that was started.
};

/// The findings kept so far, by a hash of their cause. All workers of a routine share it.
using CauseCounts = std::array<std::atomic<std::uint32_t>, 1 << 16>;

/// A case that diverges.
struct Finding {
  std::string what;     ///< "result differs".
  std::string file;     ///< Empty if it could not be saved.
  std::string content;  ///< Only then: what the file would have held.

  [[nodiscard]] std::string encode() const {
    return std::string(what.c_str()) + '\0' + file + '\0' + content;
  }
  static Finding decode(const std::string& message) {
    const std::size_t first = message.find('\0');
    const std::size_t second = message.find('\0', first + 1);
    return {message.substr(0, first), message.substr(first + 1, second - first - 1),
            message.substr(second + 1)};
  }
};

struct WorkerTask {
  const Subject& subject;
  std::uint64_t seed;
  std::uint32_t findings_a_cause;
  bool replays_findings;
  CauseCounts& causes;
};

/// The task of a Child. It sends each Finding, and ends with its Result as JSON.
[[noreturn]] void run_worker(const WorkerTask& task, WorkerState& state, const Parent& parent);

}  // namespace doppel
