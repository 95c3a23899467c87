#include <fmt/ranges.h>

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "emu/support/format.hpp"
#include "harness/cli/command.hpp"
#include "harness/explain/divergence.hpp"
#include "harness/fuzz/campaign.hpp"
#include "harness/model/result_json.hpp"
#include "harness/store/case_file.hpp"
#include "harness/support/progress.hpp"

namespace doppel::cli {
namespace {

constexpr std::uint32_t most_jobs = 512;

std::string format_progress(const FuzzProgress& progress, double budget) {
  return fmt::format("{:.0f}/{:g} s  {} cases ({:.0f}/s)  {} new seeds  {} findings  {}",
                     progress.seconds, budget, progress.cases,
                     static_cast<double>(progress.cases) / progress.seconds, progress.new_seeds,
                     progress.findings, fmt::join(progress.running, " "));
}

std::string_view verdict_of(const FuzzResult& result) {
  return result.fuzzed ? name_of(result.status) : "not fuzzed";
}

nlohmann::json json_of(const FuzzResult& result) {
  nlohmann::json json = static_cast<const Result&>(result);
  json["verdict"] = verdict_of(result);

  json["new_seeds"] = result.new_seeds;
  json["findings"] = nlohmann::json::array();
  for (const Finding& finding : result.findings) {
    json["findings"].push_back({{"what", finding.what}, {"file", finding.file}});
    if (finding.file.empty()) json["findings"].back()["content"] = finding.content;
  }
  return json;
}

void print_table(const std::vector<FuzzResult>& results) {
  std::size_t width = std::string_view("routine").size();
  for (const FuzzResult& result : results) width = std::max(width, result.name.size());
  constexpr std::string_view row = "{:<{}}  {:<10}  {:>10}  {:>7}  {:>9}  {:>9}  {:>8}  {}";
  fmt::println(row, "routine", width, "provenance", "cases", "seconds", "branches", "new seeds",
               "findings", "verdict");
  for (const FuzzResult& result : results) {
    std::string verdict = result.fuzzed ? result.verdict() : std::string(verdict_of(result));
    if (result.out_of_domain > 0)
      verdict += fmt::format(", {} out of domain", result.out_of_domain);
    for (const auto& [reason, count] : result.excused)
      verdict += fmt::format(", {} excused", count);
    fmt::println(
        row, result.name, width, result.provenance, result.cases,
        fmt::format("{:.1f}", result.seconds),
        fmt::format("{}/{}", result.coverage.directions_covered, result.coverage.directions),
        result.new_seeds, result.findings.size(), verdict);
  }
}

void print_details(const std::vector<FuzzResult>& results) {
  std::map<std::string, std::vector<std::string>> routines_by_message;
  std::uint64_t cases = 0;
  std::size_t findings = 0;
  for (const FuzzResult& result : results) {
    cases += result.cases;
    findings += result.findings.size();
    if (result.divergence)
      fmt::print("\n{} diverges\n{}", result.name, format_divergence(*result.divergence));
    if (result.message.empty()) continue;
    routines_by_message[fmt::format("{}: {}", verdict_of(result), result.message)].push_back(
        result.name);
  }
  for (const auto& [message, routines] : routines_by_message) {
    fmt::println("\n{}: {}", fmt::join(routines, ", "), message);
  }
  fmt::println(
      "\n{} of {} routines fuzzed; {} cases compared; {} findings.{}",
      std::ranges::count_if(results, [](const FuzzResult& each) { return each.cases > 0; }),
      results.size(), cases, findings, findings > 0 ? " `triage` groups them by cause." : "");
}

class Fuzz final : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {"fuzz", "Search for divergences with libFuzzer, guided by the coverage of both sides",
            "fuzz 'game.*' --time 600 --jobs 8"};
  }

  void declare(Options& options) override {
    options.add("ROUTINES", &patterns_, "Names, globs or originals; by default, all");
    options.add("--time", &fuzz_.seconds, "Seconds for the whole run");
    options.add("--jobs", &fuzz_.jobs, "Worker processes");
    options.add("--seed", &fuzz_.seed, "Starts the random choices; by default, a new one each run");
    options.add("--max-findings", &fuzz_.findings_a_cause, "Findings to keep for each cause");
    options.add("--json", &json_, "Print JSON");
    corpus_.declare(options);
    options.add_files();
  }

  int run(const Project& project) override {
    project.require_corpus(true);
    if (fuzz_.jobs == 0 || fuzz_.jobs > most_jobs)
      fail("--jobs takes a number from 1 to {}", most_jobs);
    if (fuzz_.seconds <= 0) fail("--time takes a number of seconds above 0");
    if (fuzz_.findings_a_cause == 0) fail("--max-findings takes a number from 1 up");
    while (fuzz_.seed == 0) ::getentropy(&fuzz_.seed, sizeof(std::uint32_t));

    const FuzzObserver observer{
        [this](const FuzzProgress& progress) {
          progress_.show([&] { return format_progress(progress, fuzz_.seconds); });
        },
        [this](const std::string& routine, const Finding& finding) { announce(routine, finding); }};
    std::vector<Subject> subjects;
    std::vector<FuzzResult> refused;
    for (const Routine* routine : project.suite.select(patterns_)) {
      try {
        Subject subject = project.subject(*routine);
        corpus_.claim(project, subject);
        subjects.push_back(std::move(subject));
      } catch (const Error& error) {
        refused.push_back({{.name = routine->name, .message = error.what()}});
      }
    }
    std::vector<FuzzResult> results = fuzz(subjects, fuzz_, observer);
    progress_.clear();
    explain_first_findings(project, results);
    results.append_range(refused);
    std::ranges::sort(results, {}, &FuzzResult::name);

    const Status status = status_of(results);
    if (json_) {
      nlohmann::json json{{"seed", fuzz_.seed}, {"verdict", name_of(status)}};
      for (const FuzzResult& result : results) json["routines"].push_back(json_of(result));
      fmt::println("{}", json_text(json));
    } else {
      print_table(results);
      print_details(results);
    }
    return exit_code(status);
  }

 private:
  void announce(const std::string& routine, const Finding& finding) const {
    progress_.clear();
    std::FILE* stream = json_ ? stderr : stdout;
    fmt::print(stream, "finding: {}: {}: {}\n{}", routine, printable(finding.what),
               finding.file.empty() ? "NOT SAVED, so here it is" : finding.file, finding.content);
    std::fflush(stream);
  }

  void explain_first_findings(const Project& project, std::vector<FuzzResult>& results) const {
    std::vector<FuzzResult*> diverging;
    for (FuzzResult& result : results) {
      if (!result.findings.empty() && !result.findings[0].file.empty())
        diverging.push_back(&result);
    }
    const auto explain_one = [&](std::size_t index) {
      ::alarm(seconds_for_a_case);
      Pair pair(project.subject(diverging[index]->name));
      const Case values = load_case(pair.world, diverging[index]->findings[0].file).values;
      if (!pair.judge(values).diverges()) {
        fail(
            "its first finding does not diverge when run alone, so the port keeps state between "
            "calls; declare that state with .global()");
      }
      return json_text(shrink_and_explain(pair, values));
    };
    run_in_children(diverging.size(), fuzz_.jobs, explain_one,
                    [&](std::size_t index, const ChildResult& child) {
                      FuzzResult& result = *diverging[index];
                      if (child.ending == ChildResult::Ending::returned) {
                        result.divergence = nlohmann::json::parse(child.text).get<Divergence>();
                      } else if (result.message.empty()) {
                        result.message = child.ending == ChildResult::Ending::threw
                                             ? child.text
                                             : result.findings[0].what;
                      }
                    });
  }

  std::vector<std::string> patterns_;
  FuzzOptions fuzz_{.jobs = std::min(core_count(), most_jobs), .seed = 0};
  bool json_ = false;
  CorpusWriter corpus_;
  ProgressLine progress_;
};

const Registered<Fuzz> registered_fuzz;

}  // namespace
}  // namespace doppel::cli
