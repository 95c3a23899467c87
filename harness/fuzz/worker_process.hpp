#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "harness/fuzz/worker.hpp"

namespace doppel {

/// The parent's end of a worker. The worker dies with this object, and with the parent.
class WorkerProcess {
 public:
  explicit WorkerProcess(const WorkerTask& task);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  /// The messages that have arrived. It does not wait.
  std::vector<WorkerMessage> receive();
  void kill() const;

  [[nodiscard]] int pipe() const { return pipe_; }
  [[nodiscard]] WorkerState& state() const { return *state_; }
  /// As of the last `receive`, which then has returned every message.
  [[nodiscard]] bool has_ended() const { return id_ == 0; }
  /// "was killed by SIGKILL"; empty if it ended as planned.
  [[nodiscard]] std::string accident() const;

 private:
  std::shared_ptr<WorkerState> state_ = make_shared_with_children<WorkerState>();
  pid_t id_ = 0;
  int pipe_ = -1;
  int status_ = 0;
  std::string received_;
};

}  // namespace doppel
