#pragma once

#include <nlohmann/json.hpp>

#include "harness/cli/command.hpp"
#include "harness/drive/check.hpp"
#include "harness/mutate/mutation.hpp"
#include "harness/support/children.hpp"
#include "harness/triage/triage.hpp"

namespace doppel::cli {

/// What a command has to say of one routine.
struct Answer {
  Status status = Status::error;
  std::string text;
  nlohmann::json data;
  std::vector<std::string> extra;
};

/// Does its work for each routine in a child process, which a port is free to wreck.
class RoutineCommand : public Command {
 public:
  int run() final;

 protected:
  void declare_shared(Options& options);
  void declare_check(Options& options, CheckOptions& check);

  virtual std::vector<const Routine*> select() { return Suite::instance().select(words_); }
  virtual Answer work(const Routine& routine) = 0;
  virtual Answer failure(const Routine& routine, const ChildResult& child);
  virtual void finish(const std::vector<Answer>&) {}

  std::vector<std::string> words_;
  std::uint32_t jobs_ = core_count();
  bool json_ = false;
  Settings settings_;
};

/// As `mutate` and `triage` print them; `report` includes both.
nlohmann::json explained(const MutationResult& result);
nlohmann::json explained(const Cause& cause);

}  // namespace doppel::cli
