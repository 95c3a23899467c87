#pragma once

/// One turn at one routine: a child process that runs libFuzzer until its parent says stop.

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "harness/compare/settings.hpp"
#include "harness/store/recording.hpp"

namespace doppel {

/// What a worker and its parent share. It outlives a worker that is killed.
struct WorkerState {
  std::atomic<bool> ready;  ///< The saved cases have been run.
  std::atomic<bool> stop;
  std::atomic<bool> has_run_a_case;
  std::atomic<bool> ended_as_planned;
  std::array<std::atomic<std::uint64_t>, 5> verdicts;  ///< Cases, by Verdict.
  std::atomic<std::uint64_t> new_seeds;
  CoverageCounts coverage;  ///< Set at the end.
  std::size_t input_size;
  std::array<std::uint8_t, 16 << 20> input;  ///< The last that was started.
};

/// The findings kept so far, by a hash of their cause. All workers of a routine share it.
using CauseCounts = std::array<std::atomic<std::uint32_t>, 1 << 16>;

/// Zeroed memory that forked children share. Pages cost nothing until they are written.
std::shared_ptr<void> map_shared(std::size_t size);

template <class T>
std::shared_ptr<T> make_shared_with_children() {
  return std::static_pointer_cast<T>(map_shared(sizeof(T)));
}

/// What a worker tells its parent, through a pipe.
struct WorkerMessage {
  enum class Kind : char { finding = 1, unsaved_finding, excused, doubt, error };

  Kind kind;
  std::string text;  ///< What differs, or the reason.
  std::string
      detail;  ///< A finding's path; the content of an unsaved one; a count of excused cases.

  [[nodiscard]] std::string encode() const;
  /// Takes a whole message from the start of `received`, if there is one.
  static std::optional<WorkerMessage> take(std::string& received);
};

struct WorkerTask {
  const Routine& routine;
  const Settings& settings;
  std::uint64_t seed;
  std::uint32_t findings_a_cause;
  bool replays_findings;
  CauseCounts& causes;
};

/// Call it in a child process.
[[noreturn]] void run_worker(const WorkerTask& task, WorkerState& state, int pipe);

}  // namespace doppel
