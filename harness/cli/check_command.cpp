#include "harness/cli/check_command.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "emu/support/format.hpp"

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
std::string format_verdict(const Result& result) {
  std::uint64_t excused = 0;
  for (const auto& [reason, count] : result.excused) excused += count;
  std::vector<std::string> others;
  if (result.out_of_domain > 0)
    others.push_back(fmt::format("{} out of domain", result.out_of_domain));
  if (excused > 0) others.push_back(fmt::format("{} excused", excused));
  if (others.empty()) return result.verdict();
  return fmt::format("{} ({})", result.verdict(), fmt::join(others, ", "));
}

/// A note that several routines share is printed once.
void print_notes(const std::vector<Result>& results) {
  using Note = std::pair<std::string, std::vector<std::string>>;
  std::vector<Note> notes;
  const auto add = [&notes](const std::string& routine, const std::string& text) {
    auto found = std::ranges::find(notes, text, &Note::first);
    if (found == notes.end()) found = notes.insert(found, {text, {}});
    found->second.push_back(routine);
  };
  for (const Result& result : results) {
    for (const std::string& note : result.notes) add(result.name, note);
    for (const auto& [reason, count] : result.excused) {
      add(result.name, fmt::format("{} cases differ on purpose: {}", count, reason));
    }
  }
  if (!notes.empty()) fmt::println("\nNotes");
  for (const auto& [text, routines] : notes)
    fmt::println("  {}: {}", fmt::join(routines, ", "), text);
}

void print_failure(const Result& result) {
  if (!result.message.empty()) {
    fmt::println("\n{}: {}: {}", result.name, name_of(result.status), result.message);
  }
  if (result.divergence) {
    fmt::print("\n{} diverges\n{}", result.name, format_divergence(*result.divergence));
  }
}

void print_total(const std::vector<Result>& results) {
  std::uint64_t cases = 0;
  for (const Result& result : results) cases += result.cases;
  const auto count = [&](Status status) {
    return std::ranges::count(results, status, &Result::status);
  };
  std::string others;
  for (const auto& [status, words] : {std::pair{Status::diverge, "diverging"},
                                      {Status::inconclusive, "inconclusive"},
                                      {Status::no_divergence, "with no divergence"},
                                      {Status::error, "with an error"}}) {
    if (count(status) > 0) others += fmt::format(", {} {}", count(status), words);
  }
  fmt::println("\n{} of {} routines agree{}; {} cases compared.", count(Status::pass),
               results.size(), others, cases);
}

}  // namespace

void CheckCommand::declare(Options& options) {
  declare_check(options, check_);
  declare_shared(options);
}

std::vector<const Routine*> CheckCommand::select(const Project& project) {
  std::vector<const Routine*> routines = project.suite.select(words_);
  for (const Routine* routine : routines) width_ = std::max(width_, routine->name.size());
  if (!json_) print_row("routine", "provenance", "cases", "coverage", "verdict");
  return routines;
}

void CheckCommand::show(const nlohmann::json& answer) {
  const auto result = answer.get<Result>();
  print_row(result.name, result.provenance.empty() ? "-" : result.provenance,
            fmt::to_string(result.cases), format_coverage(result.coverage), format_verdict(result));
}

void CheckCommand::finish(nlohmann::json& all) {
  all["seed"] = check_.seed;
  if (json_) return;
  const auto results = all["routines"].get<std::vector<Result>>();
  print_notes(results);
  for (const Result& result : results) print_failure(result);
  print_total(results);
}

void CheckCommand::print_row(std::string_view routine, std::string_view provenance,
                             std::string_view cases, std::string_view coverage,
                             std::string_view verdict) const {
  fmt::println("{:<{}}  {:<10}  {:>8}  {:^26}  {}", routine, width_, provenance, cases, coverage,
               verdict);
}

}  // namespace doppel::cli
