#include "harness/support/children.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <list>
#include <map>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "harness/support/progress.hpp"

namespace doppel {
namespace {

/// Precedes each text in the pipe, so that one that is cut short is not taken for whole.
struct MessageHeader {
  enum class Kind : std::uint64_t { message, returned, threw };

  Kind kind;
  std::uint64_t size;
};

void write_message(int pipe, MessageHeader::Kind kind, std::string_view text) {
  const MessageHeader header{kind, text.size()};
  if (!write_all(pipe, {reinterpret_cast<const char*>(&header), sizeof header}) ||
      !write_all(pipe, text)) {
    ::_exit(1);
  }
}

std::string describe_death(int status) {
  if (!WIFSIGNALED(status)) return fmt::format("exited with code {}", WEXITSTATUS(status));
  const char* name = ::sigabbrev_np(WTERMSIG(status));
  return name != nullptr ? fmt::format("was killed by SIG{}", name) : "was killed by a signal";
}

bool without_a_parent = false;

}  // namespace

volatile bool* port_is_running = &without_a_parent;

std::shared_ptr<void> map_shared(std::size_t size) {
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) fail("cannot map memory for a process: {}", std::strerror(errno));
  return {start, [size](void* mapped) { ::munmap(mapped, size); }};
}

void Parent::send(std::string_view message) const {
  write_message(pipe_, MessageHeader::Kind::message, message);
}

void Parent::finish(std::string_view text, bool threw) const {
  std::fflush(nullptr);
  write_message(pipe_, threw ? MessageHeader::Kind::threw : MessageHeader::Kind::returned, text);
  ::_exit(0);
}

Child::Child(const std::function<std::string(const Parent&)>& task) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail("cannot make a pipe: {}", std::strerror(errno));
  std::fflush(nullptr);
  const pid_t own = ::getpid();
  process_ = ::fork();
  if (process_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != own) ::_exit(1);
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
    port_is_running = in_port_.get();
    const Parent parent(ends[1]);
    try {
      parent.finish(task(parent));
    } catch (const std::exception& error) {
      parent.finish(error.what(), true);
    }
  }
  const int reason = errno;
  ::close(ends[1]);
  pipe_ = ends[0];
  if (process_ < 0) {
    ::close(pipe_);
    fail("cannot start a process: {}; try fewer --jobs", std::strerror(reason));
  }
  ::fcntl(pipe_, F_SETFL, O_NONBLOCK);
}

Child::~Child() {
  kill();
  if (!result_) wait();
  ::close(pipe_);
}

void Child::kill() const {
  if (!result_) ::kill(process_, SIGKILL);
}

int Child::wait() {
  int status = 0;
  while (::waitpid(process_, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

void Child::wait_for_any(const std::vector<const Child*>& children, int milliseconds) {
  std::vector<pollfd> pipes;
  pipes.reserve(children.size());
  for (const Child* child : children) pipes.push_back({child->pipe_, POLLIN, 0});
  if (::poll(pipes.data(), pipes.size(), milliseconds) < 0 && errno != EINTR) {
    fail("cannot wait for a process: {}", std::strerror(errno));
  }
}

std::vector<std::string> Child::receive() {
  using enum ChildResult::Ending;
  std::array<char, 0x10000> block;
  ssize_t count = 0;
  while ((count = ::read(pipe_, block.data(), block.size())) > 0) {
    received_.append(block.data(), static_cast<std::size_t>(count));
  }
  std::vector<std::string> messages;
  for (MessageHeader header{}; received_.size() >= sizeof header;) {
    std::memcpy(&header, received_.data(), sizeof header);
    if (received_.size() - sizeof header < header.size) break;
    std::string text = received_.substr(sizeof header, header.size);
    received_.erase(0, sizeof header + header.size);
    if (header.kind == MessageHeader::Kind::message) {
      messages.push_back(std::move(text));
    } else {
      last_words_ = {header.kind == MessageHeader::Kind::threw ? threw : returned, std::move(text)};
    }
  }
  if (count == 0 && !result_) {
    const int status = wait();
    result_ =
        last_words_.value_or(ChildResult{*in_port_ ? died_in_port : died, describe_death(status)});
  }
  return messages;
}

void run_in_children(std::size_t count, std::uint32_t jobs,
                     const std::function<std::string(std::size_t)>& task,
                     const std::function<void(std::size_t, const ChildResult&)>& done) {
  using enum ChildResult::Ending;
  std::map<std::size_t, Child> running;
  std::map<std::size_t, ChildResult> first_deaths, ended;
  const auto start = [&](std::size_t index) {
    running.try_emplace(index, [&](const Parent&) { return task(index); });
  };
  for (std::size_t started = 0, reported = 0; reported < count;) {
    while (started < count && running.size() < std::max(jobs, 1U)) start(started++);
    std::vector<const Child*> children;
    children.reserve(running.size());
    for (const auto& [index, child] : running) children.push_back(&child);
    Child::wait_for_any(children);

    std::map<std::size_t, ChildResult> results;
    for (auto& [index, child] : running) {
      child.receive();
      if (child.result()) results[index] = *child.result();
    }
    for (const auto& [index, result] : results) {
      running.erase(index);
      if (const auto first = first_deaths.extract(index)) {
        ended[index] =
            result.ending == died_in_port ? result : ChildResult{died, first.mapped().text};
      } else if (result.ending == died_in_port) {
        first_deaths[index] = result;
        start(index);
      } else {
        ended[index] = result;
      }
    }
    while (const auto next = ended.extract(reported)) done(reported++, next.mapped());
  }
}

void run_in_workers(std::size_t count, std::uint32_t jobs, double seconds,
                    const std::function<std::function<std::string(std::size_t)>()>& prepare,
                    const std::function<void(std::size_t, const ChildResult&)>& done) {
  using Counter = std::atomic<std::size_t>;
  struct Worker {
    std::shared_ptr<Counter> current = make_shared_with_children<Counter>();  ///< From 1.
    std::optional<Child> child;
    std::size_t seen = 0;
    Stopwatch on_task;
  };
  const std::shared_ptr<Counter> next = make_shared_with_children<Counter>();
  std::vector<bool> is_done(count);
  const auto end = [&](std::size_t index, const ChildResult& result) {
    if (index >= count || is_done[index]) return;
    is_done[index] = true;
    done(index, result);
  };
  std::list<Worker> workers;
  const auto start = [&] {
    Worker& worker = workers.emplace_back();
    worker.child.emplace([&](const Parent& parent) {
      const auto task = prepare();
      for (std::size_t index = (*next)++; index < count; index = (*next)++) {
        *worker.current = index + 1;
        parent.send(fmt::format("{} {}", index, task(index)));
      }
      return std::string();
    });
  };
  while (workers.size() < std::min<std::size_t>(count, std::max(jobs, 1U))) start();
  while (!workers.empty()) {
    std::vector<const Child*> children;
    children.reserve(workers.size());
    for (const Worker& worker : workers) children.push_back(&*worker.child);
    Child::wait_for_any(children, 500);
    for (auto worker = workers.begin(); worker != workers.end();) {
      for (const std::string& message : worker->child->receive())
        end(std::stoul(message),
            {ChildResult::Ending::returned, message.substr(message.find(' ') + 1)});
      const std::size_t current = *worker->current;
      if (std::exchange(worker->seen, current) != current) worker->on_task = {};
      std::optional<ChildResult> result = worker->child->result();
      if (!result && worker->on_task.seconds() > seconds)
        result = {ChildResult::Ending::died, fmt::format("was stopped after {} s", seconds)};
      if (!result) {
        ++worker;
        continue;
      }
      if (current == 0 && result->ending != ChildResult::Ending::returned) fail("{}", result->text);
      if (current != 0) end(current - 1, *result);
      worker = workers.erase(worker);
      if (*next < count) start();
    }
  }
  for (std::size_t index = 0; index < count; ++index)
    end(index, {ChildResult::Ending::died, "was killed"});
}

ChildResult run_in_child(const std::function<std::string()>& task) {
  ChildResult result;
  run_in_children(
      1, 1, [&](std::size_t) { return task(); },
      [&](std::size_t, const ChildResult& ending) { result = ending; });
  return result;
}

std::uint32_t core_count() {
  cpu_set_t cores;
  if (::sched_getaffinity(0, sizeof cores, &cores) != 0) return 1;
  return static_cast<std::uint32_t>(CPU_COUNT(&cores));
}

}  // namespace doppel
