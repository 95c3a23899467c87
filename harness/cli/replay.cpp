#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "emu/support/format.hpp"
#include "harness/cli/command.hpp"
#include "harness/drive/check_json.hpp"
#include "harness/store/case_file.hpp"
#include "harness/support/children.hpp"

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

std::string format_result(const Session& session) {
  const Outcome& outcome = session.original_outcome();
  for (const Routine::Exit& exit : session.routine().exits) {
    if (exit.address == outcome.exit) return "left by " + exit.name;
  }
  const Parameter& result = session.routine().port.signature.result;
  if (outcome.result.empty()) return "returned";
  if (result.passing == Parameter::Passing::value && result.type().kind != Type::Kind::pointer) {
    return "returned " + format_value(result.type(), outcome.result.data());
  }
  const Address address{static_cast<std::uint32_t>(load_bits(outcome.result.data(), 4))};
  return "returned " + session.stage().format_address(address);
}

json trace_lines(Session& session, const Case& values) {
  const emu::Trace& trace = session.trace(values, trace_limit);
  json lines = json::array();
  for (const emu::Step& step : trace.steps) {
    const auto name = session.image()->names.find(step.instruction->address);
    if (name != session.image()->names.end()) lines.push_back(printable(name->second) + ':');
    lines.push_back(trace.describe(step));
  }
  if (!trace.complete) lines.push_back(fmt::format("(cut after {} steps)", trace_limit));
  return lines;
}

json replay(Session& session, const Source& source, bool with_trace) {
  const auto [values, notes] =
      source.file.empty()
          ? parse_case(session, fmt::to_string(fmt::join(source.words, "\n")), "the command line")
          : load_case(session, source.file);
  const Verdict verdict = session.run(values);
  json report{{"verdict", name_of(verdict)},
              {"provenance", name_of(session.provenance())},
              {"notes", notes},
              {"inputs", named_values(session.schema(), values, true)}};
  if (verdict == Verdict::diverge) {
    report["divergence"] = explain(session, values, source.file);
  } else if (verdict == Verdict::agree) {
    report["outcome"] = format_result(session);
    for (const LoggedCall& call : session.calls_of(session.original_outcome())) {
      report["calls"].push_back(call.text);
    }
  } else {
    report["message"] = session.reason();
  }
  if (with_trace) report["trace"] = trace_lines(session, values);
  return report;
}

json error_report(const std::string& message) {
  return {{"verdict", name_of(Status::error)}, {"message", message}};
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
    options.add("--recording", &settings_.use_recording, "Use recordings, even with the binary");
    options.add(settings_);
  }

  int run() override {
    for (const auto& [name, sources] : gather()) replay_all(Suite::instance().find(name), sources);
    if (json_) {
      fmt::println("{}", json_text({{"cases", reports_}, {"verdict", name_of(status())}}));
    } else {
      for (const json& report : reports_) print(report);
    }
    return static_cast<int>(status());
  }

 private:
  /// The cases to run, by routine.
  std::map<std::string, std::vector<Source>> gather() {
    const auto looks_like_path = [](const std::string& word) {
      return word.contains('/') || word.ends_with(".case") || fs::exists(word);
    };
    if (routine_.empty() && !looks_like_path(words_[0])) {
      routine_ = words_[0];
      words_.erase(words_.begin());
    }
    if (!routine_.empty()) {
      const fs::path corpus = settings_.corpus_of(Suite::instance().find(routine_));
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
        sources[routine_.empty() ? routine_of_case(file) : routine_].push_back({file});
      }
    }
    if (!typed.words.empty()) sources[routine_].push_back(typed);
    return sources;
  }

  /// In one child process; or, if that dies, in one for each case.
  void replay_all(const Routine& routine, std::span<const Source> sources) {
    const auto task = [&](std::size_t) {
      Session session(routine, settings_);
      json reports = json::array();
      for (const Source& source : sources) {
        try {
          reports.push_back(replay(session, source, trace_));
        } catch (const Error& error) {
          reports.push_back(error_report(error.what()));
        }
      }
      return json_text(reports);
    };
    ChildResult child;
    run_in_children(1, 1, task, [&](std::size_t, const ChildResult& result) { child = result; });

    json reports = json::array();
    if (child.ending == ChildResult::Ending::returned) {
      reports = json::parse(child.text);
    } else if (child.ending == ChildResult::Ending::threw) {
      reports.push_back(error_report(child.text));
    } else if (sources.size() == 1) {
      reports.push_back(
          {{"verdict", name_of(Verdict::diverge)}, {"divergence", ended_process(child.text)}});
    } else {
      for (const Source& source : sources) replay_all(routine, {&source, 1});
    }
    for (std::size_t index = 0; index < reports.size(); ++index) {
      reports[index]["routine"] = routine.name;
      reports[index]["file"] = sources[index].file.string();
      reports_.push_back(std::move(reports[index]));
    }
  }

  /// Cases that are all out of domain compared nothing, so they do not pass.
  [[nodiscard]] Status status() const {
    const auto any = [this](std::string_view verdict) {
      return std::ranges::any_of(reports_, [&](const json& report) {
        return report["verdict"].get<std::string>() == verdict;
      });
    };
    if (any(name_of(Verdict::diverge))) return Status::diverge;
    if (any(name_of(Status::error))) return Status::error;
    const bool compared = any(name_of(Verdict::agree)) || any(name_of(Verdict::excused));
    return compared && !any(name_of(Verdict::inconclusive)) ? Status::pass : Status::inconclusive;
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
    fmt::println("{}{}: {}", text("file").empty() ? "" : " ", text("file"), text("verdict"));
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
  Settings settings_;
  std::vector<json> reports_;
};

const Registered<Replay> registered_replay;

}  // namespace
}  // namespace doppel::cli
