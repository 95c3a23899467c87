#pragma once

#include <sys/ioctl.h>
#include <unistd.h>

#include <chrono>

#include "emu/support/format.hpp"

namespace doppel {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// On standard error: one line that rewrites itself on a terminal, or else a line now and then.
class ProgressLine {
 public:
  /// Calls `make_line` only if it is time for a new line.
  template <class MakeLine>
  void show(MakeLine make_line) {
    if (since_shown_.seconds() < (is_terminal_ ? 0.2 : 10)) return;
    since_shown_ = {};
    if (!is_terminal_) return fmt::println(stderr, "{}", make_line());
    winsize window{};
    ::ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    fmt::print(stderr, "\r{:.{}}\x1B[K", make_line(), window.ws_col > 0 ? window.ws_col - 1 : 79);
  }

  void clear() const {
    if (is_terminal_) fmt::print(stderr, "\r\x1B[K");
  }

 private:
  bool is_terminal_ = ::isatty(STDERR_FILENO) != 0;
  Stopwatch since_shown_;
};

}  // namespace doppel
