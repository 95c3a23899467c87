#pragma once

#include "harness/cli/routine_command.hpp"

namespace doppel::cli {

/// A command that checks routines and prints a table of their verdicts.
class CheckCommand : public RoutineCommand {
 public:
  void declare(Options& options) override;

 protected:
  std::vector<const Routine*> select(const Project& project) override;
  nlohmann::json work(const Project& project, const Routine& routine) override {
    return check(project.subject(routine), check_);
  }

  CheckOptions check_;

 private:
  void show(const nlohmann::json& answer) override;
  void finish(nlohmann::json& all) override;
  void print_row(std::string_view routine, std::string_view provenance, std::string_view cases,
                 std::string_view coverage, std::string_view verdict) const;

  std::size_t width_ = std::string_view("routine").size();
};

}  // namespace doppel::cli
