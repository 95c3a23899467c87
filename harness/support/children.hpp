#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace doppel {

/// What a child process sent back.
struct ChildResult {
  enum class Ending : std::uint8_t { returned, threw, died };

  Ending ending = Ending::died;
  std::string text;  ///< What the task returned; the Error's message; or "was killed by SIGKILL".
};

/// Runs `task(0)` to `task(count - 1)`, each in a forked child, `jobs` at a time, and calls `done`
/// for them in order. Children die with the parent. What they print goes to standard error.
void run_in_children(std::size_t count, std::uint32_t jobs,
                     const std::function<std::string(std::size_t)>& task,
                     const std::function<void(std::size_t, const ChildResult&)>& done);

/// The cores that this process may use.
std::uint32_t core_count();

}  // namespace doppel
