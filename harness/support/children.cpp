#include "harness/support/children.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <list>
#include <map>
#include <optional>
#include <vector>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"

namespace doppel {
namespace {

using Task = std::function<std::string(std::size_t)>;

// A child's message ends with one of these, so one that is cut short is not taken for a result.
constexpr std::string_view returned_mark = "\n\x01returned";
constexpr std::string_view threw_mark = "\n\x01threw";

[[noreturn]] void be_child(const Task& task, std::size_t index, pid_t parent, int pipe) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != parent) ::_exit(1);
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  std::string message;
  try {
    message = task(index).append(returned_mark);
  } catch (const std::exception& error) {
    message = std::string(error.what()).append(threw_mark);
  }
  std::fflush(nullptr);
  ::_exit(write_all(pipe, message) ? 0 : 1);
}

/// A running child, which is killed if it is dropped before it has ended.
class Child {
 public:
  Child(const Task& task, std::size_t number) : index(number) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail("cannot make a pipe: {}", std::strerror(errno));
    std::fflush(nullptr);
    const pid_t parent = ::getpid();
    process_ = ::fork();
    if (process_ == 0) be_child(task, index, parent, ends[1]);
    const int reason = errno;
    ::close(ends[1]);
    pipe = ends[0];
    if (process_ < 0) {
      ::close(pipe);
      fail("cannot start a process: {}; try fewer --jobs", std::strerror(reason));
    }
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (process_ > 0 && ::kill(process_, SIGKILL) == 0) wait();
    ::close(pipe);
  }

  /// Reads what is there. Gives the result once the child has ended.
  std::optional<ChildResult> read() {
    std::array<char, 0x10000> block;
    const ssize_t count = ::read(pipe, block.data(), block.size());
    if (count > 0) message_.append(block.data(), static_cast<std::size_t>(count));
    if (count > 0 || (count < 0 && errno == EINTR)) return {};

    using enum ChildResult::Ending;
    const int status = wait();
    if (WIFSIGNALED(status)) {
      const char* name = ::sigabbrev_np(WTERMSIG(status));
      return ChildResult{died, fmt::format("was killed by SIG{}", name ? name : "NAL")};
    }
    for (const auto& [ending, mark] : {std::pair{returned, returned_mark}, {threw, threw_mark}}) {
      if (!message_.ends_with(mark)) continue;
      return ChildResult{ending, message_.substr(0, message_.size() - mark.size())};
    }
    return ChildResult{died, fmt::format("exited with code {}", WEXITSTATUS(status))};
  }

  std::size_t index;
  int pipe = -1;

 private:
  int wait() {
    int status = 0;
    while (::waitpid(process_, &status, 0) < 0 && errno == EINTR) continue;
    process_ = 0;
    return status;
  }

  pid_t process_ = 0;
  std::string message_;
};

}  // namespace

void run_in_children(std::size_t count, std::uint32_t jobs, const Task& task,
                     const std::function<void(std::size_t, const ChildResult&)>& done) {
  std::list<Child> running;
  std::map<std::size_t, ChildResult> ended;
  for (std::size_t started = 0, reported = 0; reported < count;) {
    while (started < count && running.size() < std::max(jobs, 1U)) {
      running.emplace_back(task, started++);
    }
    std::vector<pollfd> pipes;
    for (const Child& child : running) pipes.push_back({child.pipe, POLLIN, 0});
    if (::poll(pipes.data(), pipes.size(), -1) < 0 && errno != EINTR) {
      fail("cannot wait for a process: {}", std::strerror(errno));
    }
    auto child = running.begin();
    for (const pollfd& pipe : pipes) {
      std::optional<ChildResult> result = pipe.revents != 0 ? child->read() : std::nullopt;
      if (result) ended.emplace(child->index, std::move(*result));
      child = result ? running.erase(child) : std::next(child);
    }
    while (const auto next = ended.extract(reported)) done(reported++, next.mapped());
  }
}

std::uint32_t core_count() {
  cpu_set_t cores;
  if (::sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  return static_cast<std::uint32_t>(CPU_COUNT(&cores));
}

}  // namespace doppel
