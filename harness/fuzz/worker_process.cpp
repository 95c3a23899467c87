#include "harness/fuzz/worker_process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "emu/support/format.hpp"

namespace doppel {

WorkerProcess::WorkerProcess(const WorkerTask& task) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail("cannot start a worker: {}", std::strerror(errno));
  const pid_t parent = ::getpid();
  id_ = ::fork();
  if (id_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != parent) ::_exit(1);
    // The parent answers Ctrl-C for all. A file size limit is to be an error like a full disk.
    for (const int signal : {SIGINT, SIGTERM, SIGXFSZ}) std::signal(signal, SIG_IGN);
    // libFuzzer's own log, and whatever a port prints a million times.
    const int nowhere = ::open("/dev/null", O_WRONLY);
    ::dup2(nowhere, STDOUT_FILENO);
    ::dup2(nowhere, STDERR_FILENO);
    run_worker(task, *state_, ends[1]);
  }
  const int reason = errno;
  ::close(ends[1]);
  pipe_ = ends[0];
  if (id_ < 0) {
    ::close(pipe_);
    fail("cannot start a worker: {}; lower --jobs", std::strerror(reason));
  }
  ::fcntl(pipe_, F_SETFL, O_NONBLOCK);
}

WorkerProcess::~WorkerProcess() {
  kill();
  if (!has_ended()) ::waitpid(id_, nullptr, 0);
  ::close(pipe_);
}

void WorkerProcess::kill() const {
  if (!has_ended()) ::kill(id_, SIGKILL);
}

std::vector<WorkerMessage> WorkerProcess::receive() {
  if (!has_ended() && ::waitpid(id_, &status_, WNOHANG) != 0) id_ = 0;
  std::array<char, 4096> chunk{};
  for (ssize_t count = 0; (count = ::read(pipe_, chunk.data(), chunk.size())) > 0;) {
    received_.append(chunk.data(), static_cast<std::size_t>(count));
  }
  std::vector<WorkerMessage> messages;
  while (auto message = WorkerMessage::take(received_)) messages.push_back(std::move(*message));
  return messages;
}

std::string WorkerProcess::accident() const {
  if (WIFSIGNALED(status_)) {
    const char* name = ::sigabbrev_np(WTERMSIG(status_));
    return fmt::format("was killed by SIG{}", name != nullptr ? name : "RT");
  }
  return state_->ended_as_planned ? "" : fmt::format("exited with code {}", WEXITSTATUS(status_));
}

}  // namespace doppel
