#pragma once

#include "harness/cli/command.hpp"
#include "harness/drive/check.hpp"
#include "harness/support/children.hpp"

namespace doppel::cli {

/// A command that checks routines and prints a table of their verdicts.
class CheckCommand : public Command {
 public:
  void declare(Options& options) override;
  int run() override;

 protected:
  /// Runs in a process of its own.
  [[nodiscard]] virtual CheckResult run_one(const Routine& routine) const {
    return check(routine, settings_, check_);
  }

  std::vector<std::string> patterns_;
  CheckOptions check_;
  Settings settings_;

 private:
  void print_row(std::string_view routine, std::string_view provenance, std::string_view cases,
                 std::string_view coverage, std::string_view verdict) const;

  std::uint32_t jobs_ = core_count();
  bool json_ = false;
  std::size_t width_ = std::string_view("routine").size();
};

}  // namespace doppel::cli
