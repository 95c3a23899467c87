#pragma once

/// Runs native code that may crash, hang, throw or hit undefined behaviour, and carries on.

#include <csetjmp>
#include <cstdint>
#include <string_view>

#include "harness/model/outcome.hpp"
#include "harness/support/children.hpp"

namespace doppel {

struct GuardState {
  sigjmp_buf* volatile escape = nullptr;  ///< Set while guarded code runs.
  volatile std::uint64_t calls = 0;
  Outcome* outcome = nullptr;

  double seconds_allowed = 1;  ///< Of CPU time, for one guarded call.
};

inline GuardState guard_state;

/// Takes over the signals for crashes, and starts a timer on SIGVTALRM. Once a process is enough.
/// A crash outside guarded code goes to whoever had the signal before.
void install_guard();

/// Ends the guarded code that is running, with this ending and problem. Outside guarded code,
/// prints the problem and aborts.
[[noreturn]] void abandon(Outcome::Ending ending, std::string_view problem);

/// Describes the exception being handled as the outcome's problem.
void record_exception(Outcome& outcome);

/// False if `code` did not finish; `outcome` then says why.
template <class Code>
bool guarded(Outcome& outcome, Code code) {
  sigjmp_buf escape;
  bool finished = false;
  if (sigsetjmp(escape, 0) == 0) {
    guard_state.outcome = &outcome;
    guard_state.calls = guard_state.calls + 1;
    guard_state.escape = &escape;
    try {
      code();
      finished = true;
    } catch (...) {
      guard_state.escape = nullptr;
      record_exception(outcome);
    }
  }
  guard_state.escape = nullptr;
  return finished;
}

/// While one lives, guarded code cannot be abandoned: for the emulator, which must not be left
/// by a jump.
class Unguarded {
 public:
  Unguarded() : escape_(guard_state.escape), outcome_(guard_state.outcome) {
    guard_state.escape = nullptr;
    *port_is_running = false;
  }
  Unguarded(const Unguarded&) = delete;
  Unguarded& operator=(const Unguarded&) = delete;
  ~Unguarded() {
    guard_state.outcome = outcome_;
    guard_state.escape = escape_;
    *port_is_running = true;
  }

 private:
  sigjmp_buf* escape_;
  Outcome* outcome_;
};

}  // namespace doppel
