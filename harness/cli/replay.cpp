#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "emu/support/format.hpp"
#include "harness/cli/command.hpp"
#include "harness/explain/divergence.hpp"
#include "harness/judge/pass_rule.hpp"
#include "harness/model/result_json.hpp"
#include "harness/store/case_file.hpp"

namespace doppel::cli {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr std::size_t trace_limit = 100'000;

/// A file or, if there is none, "name=value" words.
struct Source {
  fs::path file;
  std::vector<std::string> words;
};

std::string format_result(const Pair& pair, const Outcome& outcome) {
  for (const Routine::Exit& exit : pair.subject.routine.exits) {
    if (exit.address == outcome.exit) return "left by " + exit.name;
  }
  const Parameter& result = pair.subject.routine.port.signature.result;
  if (outcome.result.empty()) return "returned";
  if (result.passing == Parameter::Passing::value && result.type().kind != Type::Kind::pointer) {
    return "returned " + format_value(result.type(), outcome.result.data());
  }
  const Address address{static_cast<std::uint32_t>(load_bits(outcome.result.data(), 4))};
  return "returned " + pair.world.format_address(address);
}

json trace_lines(Pair& pair, const Case& values) {
  const emu::Trace& trace = pair.emulated().trace(values, trace_limit).trace;
  json lines = json::array();
  for (const emu::Step& step : trace.steps) {
    const auto name = pair.subject.image->names.find(step.instruction->address);
    if (name != pair.subject.image->names.end()) lines.push_back(printable(name->second) + ':');
    lines.push_back(trace.describe(step));
  }
  if (!trace.complete) lines.push_back(fmt::format("(cut after {} steps)", trace_limit));
  return lines;
}

json replay(Pair& pair, Tally& tally, const Source& source, bool with_trace) {
  const auto [values, notes] =
      source.file.empty() ? parse_case(pair.world, fmt::to_string(fmt::join(source.words, "\n")),
                                       "the command line")
                          : load_case(pair.world, source.file);
  const Judgement judgement = pair.judge(values);
  const Verdict verdict = judgement.verdict;
  tally.count(values, judgement);
  json report{{"verdict", name_of(verdict)},
              {"provenance", name_of(pair.subject.provenance())},
              {"notes", notes},
              {"inputs", named_values(pair.schema, values, true)}};
  if (verdict == Verdict::diverge) {
    report["divergence"] = explain(pair, values, source.file);
  } else if (verdict == Verdict::agree) {
    const Outcome outcome = pair.run(*pair.original, values);
    report["outcome"] = format_result(pair, outcome);
    for (const LoggedCall& call : pair.calls.read(outcome.calls)) {
      report["calls"].push_back(call.text);
    }
  } else {
    report["message"] = judgement.reason;
  }
  if (with_trace) report["trace"] = trace_lines(pair, values);
  return report;
}

json report_of(const Result& failure) {
  json report{{"verdict", failure.status}};
  if (!failure.message.empty()) report["message"] = failure.message;
  if (failure.divergence) report["divergence"] = *failure.divergence;
  return report;
}

class Replay final : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {"replay", "Run saved cases, or one given by its values, and explain the verdict",
            "replay game.angle angle=-1 --trace"};
  }

  void declare(Options& options) override {
    options.require("CASES", &words_,
                    "Files or folders; a routine with name=value words; or a routine alone, for "
                    "its saved cases");
    options.add("--routine", &routine_, "The routine that raw fuzzer inputs are for");
    options.add("--trace", &trace_, "Show each instruction that the original runs");
    options.add("--json", &json_, "Print JSON");
    options.add_recording();
    options.add_files();
  }

  int run(const Project& project) override {
    project.require_corpus(false);
    for (const auto& [name, sources] : gather(project))
      replay_all(project, project.suite.find(name), sources);
    const Status status = worst_status();
    if (json_) {
      fmt::println("{}",
                   json_text({{"cases", reports_}, {"routines", results_}, {"verdict", status}}));
      return exit_code(status);
    }
    for (const json& report : reports_) print(report);
    for (const Result& result : results_) {
      if (result.status == Status::no_divergence)
        fmt::println("{}: {}", result.name, result.verdict());
    }
    return exit_code(status);
  }

 private:
  /// The cases to run, by routine.
  std::map<std::string, std::vector<Source>> gather(const Project& project) {
    const auto looks_like_path = [](const std::string& word) {
      return word.contains('/') || word.ends_with(".case") || fs::exists(word);
    };
    if (routine_.empty() && !looks_like_path(words_[0])) {
      routine_ = words_[0];
      words_.erase(words_.begin());
    }
    if (!routine_.empty()) {
      const fs::path corpus = project.corpus_of(project.suite.find(routine_));
      if (words_.empty() && !fs::exists(corpus)) {
        fail("{} has no saved cases; give its inputs as name=value", routine_);
      }
      if (words_.empty()) words_.push_back(corpus);
    }

    std::map<std::string, std::vector<Source>> sources;
    Source typed;
    for (const std::string& word : words_) {
      std::error_code error;
      if (!fs::exists(word, error)) {
        if (routine_.empty() || !word.contains('=')) fail("cannot read {}: no such file", word);
        typed.words.push_back(word);
        continue;
      }
      const auto files = fs::is_directory(word) ? saved_cases(word) : std::vector<fs::path>{word};
      if (files.empty()) fail("{} holds no saved cases", word);
      for (const fs::path& file : files) {
        sources[routine_.empty() ? project.suite.routine_of_case(file) : routine_].push_back(
            {file});
      }
    }
    if (!typed.words.empty()) sources[routine_].push_back(typed);
    return sources;
  }

  /// In one child process; or, if that dies, in one for each case.
  void replay_all(const Project& project, const Routine& routine, std::span<const Source> sources) {
    const ChildResult child = run_in_child([&] {
      Pair pair(project.subject(routine));
      Tally tally(pair);
      json reports = json::array();
      Status status = Status::pass;
      for (const Source& source : sources) {
        try {
          reports.push_back(replay(pair, tally, source, trace_));
        } catch (const Error& error) {
          reports.push_back(report_of({.status = status = Status::error, .message = error.what()}));
        }
      }
      Result& result = tally.close();
      decide(result, Aim::given_cases, routine.coverage_floor);
      result.status = worse(result.status, status);
      return json_text({{"cases", reports}, {"result", result}});
    });
    json reports = json::array();
    if (child.ending == ChildResult::Ending::returned) {
      const json answer = json::parse(child.text);
      reports = answer["cases"];
      results_.push_back(answer["result"].get<Result>());
    } else if (child.ending == ChildResult::Ending::died_in_port && sources.size() > 1) {
      for (const Source& source : sources) replay_all(project, routine, {&source, 1});
    } else {
      reports.push_back(report_of(results_.emplace_back(failure_of(routine.name, child))));
    }
    for (std::size_t index = 0; index < reports.size(); ++index) {
      reports[index]["routine"] = routine.name;
      reports[index]["file"] = sources[index].file.string();
      reports_.push_back(std::move(reports[index]));
    }
  }

  /// A routine whose cases were all out of domain counts only if no other had one compared.
  [[nodiscard]] Status worst_status() const {
    std::optional<Status> status;
    for (const Result& result : results_) {
      if (result.status == Status::inconclusive && result.inconclusive == 0 && result.cases == 0)
        continue;
      status = worse(status.value_or(Status::pass), result.status);
    }
    return status.value_or(Status::inconclusive);
  }

  void print(const json& report) const {
    const auto text = [&](const char* key) { return report.value(key, std::string()); };
    const auto print_lines = [&](const char* key, std::string_view prefix) {
      for (const std::string& line : report.value(key, std::vector<std::string>())) {
        fmt::println("  {}{}", prefix, line);
      }
    };
    fmt::print("{}", text("routine"));
    if (!text("provenance").empty()) fmt::print(" ({})", text("provenance"));
    fmt::println("{}{}: {}", text("file").empty() ? "" : " ", text("file"),
                 text("verdict") == name_of(Verdict::agree) ? "no divergence" : text("verdict"));
    print_lines("notes", "note: ");
    if (report.contains("divergence")) {
      fmt::print("{}", format_divergence(report["divergence"].get<Divergence>()));
    } else if (reports_.size() == 1) {
      print_lines("inputs", "");
      print_lines("calls", "both called ");
      if (report.contains("outcome")) fmt::println("  both {}", text("outcome"));
    }
    if (report.contains("message")) fmt::println("  {}", text("message"));
    if (report.contains("trace")) fmt::println("  The original ran:");
    print_lines("trace", "  ");
  }

  std::vector<std::string> words_;
  std::string routine_;
  bool trace_ = false;
  bool json_ = false;
  std::vector<Result> results_;
  std::vector<json> reports_;
};

const Registered<Replay> registered_replay;

}  // namespace
}  // namespace doppel::cli
