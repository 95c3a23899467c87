#pragma once

/// Ports run in child processes, so that one that wrecks its process takes nothing else along.

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace doppel {

/// True while a port runs. In a child it lies in memory that the parent can read after a death.
extern volatile bool* port_is_running;

/// Zeroed memory that forked children share. Pages cost nothing until they are written.
std::shared_ptr<void> map_shared(std::size_t size);
template <class T>
std::shared_ptr<T> make_shared_with_children() {
  return std::static_pointer_cast<T>(map_shared(sizeof(T)));
}

/// How a child ended.
struct ChildResult {
  enum class Ending : std::uint8_t { returned, threw, died_in_port, died };

  Ending ending = Ending::died;
  std::string text;  ///< What the task returned; the Error's message; or "was killed by SIGKILL".
};

/// A child's end of the pipe to its parent.
class Parent {
 public:
  explicit Parent(int pipe) : pipe_(pipe) {}

  void send(std::string_view message) const;
  /// Ends the child, as returning `text` from its task does or, with `threw`, as throwing does.
  [[noreturn]] void finish(std::string_view text, bool threw = false) const;

 private:
  int pipe_;
};

/// A forked process. It dies with this object and with the parent. What it prints goes to standard
/// error.
class Child {
 public:
  explicit Child(const std::function<std::string(const Parent&)>& task);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// Waits until one of `children` has something to receive. With no `milliseconds`, for ever.
  static void wait_for_any(const std::vector<const Child*>& children, int milliseconds = -1);
  /// The messages that have arrived. It does not wait.
  std::vector<std::string> receive();
  /// Set by the `receive` that returned the last message.
  [[nodiscard]] const std::optional<ChildResult>& result() const { return result_; }
  void kill() const;

 private:
  int wait();

  std::shared_ptr<bool> in_port_ = make_shared_with_children<bool>();
  pid_t process_ = 0;
  int pipe_ = -1;
  std::string received_;
  std::optional<ChildResult> last_words_, result_;
};

/// Runs `task(0)` to `task(count - 1)`, each in a child, `jobs` at a time, and calls `done` for
/// them in order. A kill from outside can find a port running, so `died_in_port` means that the
/// task did so twice.
void run_in_children(std::size_t count, std::uint32_t jobs,
                     const std::function<std::string(std::size_t)>& task,
                     const std::function<void(std::size_t, const ChildResult&)>& done);
/// The same for tasks that are too short for a process each. A child calls `prepare` once, and then
/// takes task after task. One that dies, or takes over `seconds` on a task, costs only that task.
/// `done` is called as they end.
void run_in_workers(std::size_t count, std::uint32_t jobs, double seconds,
                    const std::function<std::function<std::string(std::size_t)>()>& prepare,
                    const std::function<void(std::size_t, const ChildResult&)>& done);
ChildResult run_in_child(const std::function<std::string()>& task);

/// The cores that this process may use.
std::uint32_t core_count();

}  // namespace doppel
