#pragma once

#include <nlohmann/json.hpp>

#include "harness/cli/command.hpp"
#include "harness/drive/check.hpp"
#include "harness/model/result_json.hpp"

namespace doppel {
struct Cause;
struct MutationResult;
}  // namespace doppel

namespace doppel::cli {

/// The frame of every command that works on routines one by one. Each gets a child process, which
/// its port is free to wreck.
class RoutineCommand : public Command {
 public:
  int run(const Project& project) final;

 protected:
  /// --jobs, --json and the options for files.
  void declare_shared(Options& options);
  /// ROUTINES, --cases and --seed.
  void declare_check(Options& options, CheckOptions& check);

  /// Checks the usage, and gives the routines to work on.
  virtual std::vector<const Routine*> select(const Project& project) {
    return project.suite.select(words_);
  }
  [[nodiscard]] virtual bool writes_corpus() const { return false; }
  /// Runs in the child. The answer is what --json prints; it has a "verdict", and may have a
  /// "text" for `show`. If there is none, because of an Error or a death, a Result takes its place.
  virtual nlohmann::json work(const Project& project, const Routine& routine) = 0;
  /// Prints an answer, without --json. They come in the routines' order.
  virtual void show(const nlohmann::json& answer);
  /// Gets all that --json is about to print: "routines" and "verdict".
  virtual void finish(nlohmann::json& /*all*/) {}

  std::vector<std::string> words_;
  bool json_ = false;

 private:
  std::uint32_t jobs_ = core_count();
};

/// As `mutate` and `triage` print them; `report` includes both.
nlohmann::json explained(const MutationResult& result);
nlohmann::json explained(const Cause& cause);

}  // namespace doppel::cli
