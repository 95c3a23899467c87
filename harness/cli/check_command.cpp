#include "harness/cli/check_command.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "emu/support/format.hpp"
#include "harness/drive/check_json.hpp"

namespace doppel::cli {
namespace {

std::string format_coverage(const CoverageCounts& counts) {
  if (counts.instructions == 0) return "-";
  const auto ratio = [](std::uint32_t part, std::uint32_t whole) {
    return fmt::format("{}/{}", part, whole);
  };
  return fmt::format("{:>7} instr {:>5} branch",
                     ratio(counts.instructions_covered, counts.instructions),
                     ratio(counts.directions_covered, counts.directions));
}

/// The verdict, and the cases that are not agreements.
std::string format_verdict(const CheckResult& result) {
  std::uint64_t excused = 0;
  for (const auto& [reason, count] : result.excused) excused += count;
  std::vector<std::string> others;
  if (result.out_of_domain > 0)
    others.push_back(fmt::format("{} out of domain", result.out_of_domain));
  if (excused > 0) others.push_back(fmt::format("{} excused", excused));
  if (others.empty()) return std::string(name_of(result.status));
  return fmt::format("{} ({})", name_of(result.status), fmt::join(others, ", "));
}

/// A note that several routines share is printed once.
void print_notes(const std::vector<CheckResult>& results) {
  using Note = std::pair<std::string, std::vector<std::string>>;
  std::vector<Note> notes;
  const auto add = [&notes](const std::string& routine, const std::string& text) {
    auto found = std::ranges::find(notes, text, &Note::first);
    if (found == notes.end()) found = notes.insert(found, {text, {}});
    found->second.push_back(routine);
  };
  for (const CheckResult& result : results) {
    for (const std::string& note : result.notes) add(result.name, note);
    for (const auto& [reason, count] : result.excused) {
      add(result.name, fmt::format("{} cases differ on purpose: {}", count, reason));
    }
  }
  if (!notes.empty()) fmt::println("\nNotes");
  for (const auto& [text, routines] : notes)
    fmt::println("  {}: {}", fmt::join(routines, ", "), text);
}

void print_failure(const CheckResult& result) {
  if (!result.message.empty()) {
    fmt::println("\n{}: {}: {}", result.name, name_of(result.status), result.message);
  }
  if (result.divergence) {
    fmt::print("\n{} diverges\n{}", result.name, format_divergence(*result.divergence));
  }
}

void print_total(const std::vector<CheckResult>& results) {
  std::uint64_t cases = 0;
  for (const CheckResult& result : results) cases += result.cases;
  const auto count = [&](Status status) {
    return std::ranges::count(results, status, &CheckResult::status);
  };
  std::string others;
  for (const auto& [status, words] : {std::pair{Status::diverge, "diverging"},
                                      {Status::inconclusive, "inconclusive"},
                                      {Status::error, "with an error"}}) {
    if (count(status) > 0) others += fmt::format(", {} {}", count(status), words);
  }
  fmt::println("\n{} of {} routines agree{}; {} cases compared.", count(Status::pass),
               results.size(), others, cases);
}

}  // namespace

void CheckCommand::declare(Options& options) {
  options.add("ROUTINES", &patterns_, "Names, globs or originals; by default, all");
  options.add("--cases", &check_.cases, "Random cases for each routine");
  options.add("--seed", &check_.seed, "The same seed gives the same cases");
  options.add("--jobs", &jobs_, "Routines to check at a time");
  options.add("--json", &json_, "Print JSON");
  options.add(settings_);
}

int CheckCommand::run() {
  if (jobs_ == 0) fail("--jobs takes a number from 1 up");
  const std::vector<const Routine*> routines = Suite::instance().select(patterns_);
  for (const Routine* routine : routines) width_ = std::max(width_, routine->name.size());

  print_row("routine", "provenance", "cases", "coverage", "verdict");
  std::vector<CheckResult> results;
  Status status = Status::pass;
  const auto task = [this](const Routine& routine) { return run_one(routine); };
  for_each_routine(routines, jobs_, task, [&](const CheckResult& result) {
    print_row(result.name, result.provenance.empty() ? "-" : result.provenance,
              fmt::to_string(result.cases), format_coverage(result.coverage),
              format_verdict(result));
    status = worse(status, result.status);
    results.push_back(result);
  });
  if (json_) {
    fmt::println(
        "{}",
        json_text({{"routines", results}, {"seed", check_.seed}, {"verdict", name_of(status)}}));
  } else {
    print_notes(results);
    for (const CheckResult& result : results) print_failure(result);
    print_total(results);
  }
  return static_cast<int>(status);
}

void CheckCommand::print_row(std::string_view routine, std::string_view provenance,
                             std::string_view cases, std::string_view coverage,
                             std::string_view verdict) const {
  if (json_) return;
  fmt::println("{:<{}}  {:<10}  {:>8}  {:^26}  {}", routine, width_, provenance, cases, coverage,
               verdict);
  std::fflush(stdout);
}

}  // namespace doppel::cli
