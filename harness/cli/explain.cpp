// The commands that explain a verdict: mutate, triage and report. They share a file because the
// JSON library is slow to compile.

#include <cstdio>
#include <nlohmann/json.hpp>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "harness/cli/command.hpp"
#include "harness/drive/check_json.hpp"
#include "harness/report/report.hpp"
#include "harness/store/case_file.hpp"
#include "harness/support/children.hpp"

namespace doppel::cli {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// What a command has to say of one routine.
struct Answer {
  Status status = Status::error;
  std::string text;
  json data;
  std::vector<std::string> extra;
};

/// Does its work for each routine in a child process, which a port is free to wreck.
class RoutineCommand : public Command {
 public:
  int run() final {
    if (jobs_ == 0) fail("--jobs takes a number from 1 up");
    const std::vector<const Routine*> routines = select();
    const auto task = [&](std::size_t index) {
      const Answer answer = work(*routines[index]);
      return json_text(json::array({answer.status, answer.text, answer.data, answer.extra}));
    };
    Status status = Status::pass;
    std::vector<Answer> answers;
    json all = json::array();
    run_in_children(routines.size(), jobs_, task, [&](std::size_t index, const ChildResult& child) {
      if (child.ending == ChildResult::Ending::returned) {
        const json sent = json::parse(child.text);
        answers.push_back({sent[0].get<Status>(), sent[1].get<std::string>(), sent[2],
                           sent[3].get<std::vector<std::string>>()});
      } else {
        answers.push_back(failure(*routines[index], child));
      }
      Answer& answer = answers.back();
      answer.data["name"] = routines[index]->name;
      answer.data["verdict"] = name_of(answer.status);
      all.push_back(answer.data);
      status = worse(status, answer.status);
      if (!json_) fmt::print("{}", answer.text);
      std::fflush(stdout);
    });
    finish(answers);
    if (json_) fmt::println("{}", json_text({{"routines", all}, {"verdict", name_of(status)}}));
    return static_cast<int>(status);
  }

 protected:
  void declare_shared(Options& options) {
    options.add("--jobs", &jobs_, "Routines to work on at a time");
    options.add("--json", &json_, "Print JSON");
    options.add(settings_);
  }
  void declare_check(Options& options, CheckOptions& check) {
    options.add("ROUTINES", &words_, "Names, globs or originals; by default, all");
    options.add("--cases", &check.cases, "Random cases for each routine, as for check");
    options.add("--seed", &check.seed, "The same seed gives the same cases");
  }

  virtual std::vector<const Routine*> select() { return Suite::instance().select(words_); }
  virtual Answer work(const Routine& routine) = 0;
  virtual Answer failure(const Routine& routine, const ChildResult& child) {
    const std::string problem =
        child.ending == ChildResult::Ending::died ? "its process " + child.text : child.text;
    return {Status::error, fmt::format("{}: {}\n", routine.name, problem),
            json::object({{"problems", json::array({problem})}})};
  }
  virtual void finish(const std::vector<Answer>&) {}

  std::vector<std::string> words_;
  std::uint32_t jobs_ = core_count();
  bool json_ = false;
  Settings settings_;
};

json describe(const MutationResult& result) {
  json data{{"provenance", result.provenance}, {"problems", result.problems},
            {"killed", result.killed()},       {"mutants", json::array()},
            {"total", result.trials.size()},   {"seconds", result.seconds}};
  data["killed_by_divergence"] = result.count(Trial::Fate::diverged);
  data["killed_otherwise"] = result.count(Trial::Fate::inconclusive);
  for (const Trial& trial : result.trials) {
    data["mutants"].push_back({{"address", format_as(trial.mutant.address)},
                               {"original", trial.instruction},
                               {"mutant", trial.mutant.text},
                               {"kind", emu::name_of(trial.mutant.kind)},
                               {"fate", name_of(trial.fate)},
                               {"reason", trial.reason},
                               {"seed", trial.seed}});
  }
  return data;
}

json describe(const Cause& cause) {
  return {{"basis", cause.basis},
          {"summary", cause.summary},
          {"address", cause.address ? json(format_as(cause.address)) : json()},
          {"alternatives", cause.alternatives},
          {"findings", cause.findings},
          {"smallest", cause.smallest},
          {"comparison", cause.comparison},
          {"trace", cause.trace},
          {"nearest", cause.nearest},
          {"hint", cause.hint},
          {"test", cause.test},
          {"debug", cause.debug},
          {"promote", cause.promote}};
}

class Mutate final : public RoutineCommand {
 public:
  [[nodiscard]] About about() const override {
    return {"mutate", "Measure whether check would notice each instruction being changed",
            "mutate game.angle --no-save"};
  }

  void declare(Options& options) override {
    declare_check(options, options_.check);
    options.add("--search", &options_.search, "New cases to try against each survivor");
    options.add("--thorough", &options_.thorough, "Try as hard on mutants listed as equivalent");
    options.add("--no-save", &no_save_, "Do not add the cases that the search finds to the corpus");
    declare_shared(options);
  }

 private:
  Answer work(const Routine& routine) override {
    options_.save = !no_save_;
    const MutationResult result = mutate(routine, settings_, options_);
    return {result.status, format_mutation(result), describe(result)};
  }

  MutationOptions options_;
  bool no_save_ = false;
};

class Triage final : public RoutineCommand {
 public:
  [[nodiscard]] About about() const override {
    return {"triage", "Group findings by cause, shrink and explain them",
            "triage game.step --promote"};
  }

  void declare(Options& options) override {
    options.add("FINDINGS", &words_, "Files, folders or routines; by default, the whole corpus");
    options.add("--routine", &routine_, "The routine that raw fuzzer inputs are for");
    options.add("--promote", &promote_, "Make each cause's smallest case a regression case");
    declare_shared(options);
  }

 private:
  std::vector<const Routine*> select() override {
    const Suite& suite = Suite::instance();
    std::vector<std::string> patterns;
    for (const std::string& word : words_) {
      const bool is_routine = std::ranges::contains(suite.routines, word, &Routine::name) ||
                              std::ranges::contains(suite.originals, word, &Original::name);
      std::error_code error;
      if (is_routine ||
          !(word.contains('/') || word.ends_with(".case") || fs::exists(word, error))) {
        patterns.push_back(word);
        continue;
      }
      if (!fs::exists(word, error)) fail("cannot read {}: no such file", word);
      const auto files = fs::is_directory(word) ? saved_cases(word) : std::vector<fs::path>{word};
      if (files.empty()) fail("{} holds no saved cases", word);
      for (const fs::path& file : files) {
        files_[routine_.empty() ? routine_of_case(file) : routine_].push_back(file);
      }
    }
    if (words_.empty() && !routine_.empty()) patterns.push_back(routine_);
    std::vector<const Routine*> routines;
    if (!patterns.empty() || files_.empty()) routines = suite.select(patterns);
    std::erase_if(routines, [&](const Routine* routine) {
      return files_.contains(routine->name) || saved_cases(settings_.corpus_of(*routine)).empty();
    });
    for (const auto& [name, files] : files_) routines.push_back(&suite.find(name));
    return routines;
  }

  Answer work(const Routine& routine) override {
    const TriageResult result = triage(routine, settings_, files_[routine.name], promote_);
    json data{{"provenance", result.provenance},
              {"causes", json::array()},
              {"fixed", result.fixed},
              {"promoted", result.promoted},
              {"problems", result.problems}};
    for (const Cause& cause : result.causes) data["causes"].push_back(describe(cause));
    const bool is_empty = result.status == Status::pass && result.fixed.empty();
    return {result.status, is_empty ? "" : format_triage(result), data};
  }

  void finish(const std::vector<Answer>& answers) override {
    const auto is_silent = [](const Answer& answer) { return answer.text.empty(); };
    if (!json_ && std::ranges::all_of(answers, is_silent)) fmt::println("There are no findings.");
  }

  std::map<std::string, std::vector<fs::path>> files_;  ///< By routine.
  std::string routine_;
  bool promote_ = false;
};

class Report final : public RoutineCommand {
 public:
  [[nodiscard]] About about() const override {
    return {"report", "Check, and write the results as an HTML page and as JUnit XML",
            "report --output report.html --junit report.xml --mutate"};
  }

  void declare(Options& options) override {
    declare_check(options, check_);
    options.add("--output", &output_, "The HTML file");
    options.add("--junit", &junit_, "Write JUnit XML to this file too");
    options.add("--mutate", &mutate_, "Add each routine's mutation score and survivors");
    options.add("--recording", &settings_.use_recording, "Use recordings, even with the binary");
    declare_shared(options);
  }

 private:
  static Answer answer_for(const RoutineReport& report) {
    const ReportParts parts = render(report);
    json data = report.check;
    for (const Cause& cause : report.causes) data["causes"].push_back(describe(cause));
    if (report.mutation) data["mutation"] = describe(*report.mutation);
    const std::string& provenance = report.check.provenance;
    return {parts.status,
            fmt::format("{}{}: {}\n", report.check.name,
                        provenance.empty() ? "" : " (" + provenance + ")", name_of(parts.status)),
            data,
            {parts.row, parts.section, parts.test_case}};
  }

  Answer work(const Routine& routine) override {
    return answer_for(examine(routine, settings_, check_, mutate_));
  }

  Answer failure(const Routine& routine, const ChildResult& child) override {
    CheckResult check{.name = routine.name};
    if (child.ending == ChildResult::Ending::died) {
      check.status = Status::diverge;
      check.divergence = ended_process(child.text);
    } else {
      check.message = child.text;
    }
    return answer_for({check});
  }

  void finish(const std::vector<Answer>& answers) override {
    std::vector<ReportParts> parts;
    parts.reserve(answers.size());
    for (const Answer& answer : answers) {
      parts.push_back({answer.status, answer.extra[0], answer.extra[1], answer.extra[2]});
    }
    write_file(output_, html_page(parts, check_));
    if (!junit_.empty()) write_file(junit_, junit_xml(parts));
    if (!json_) fmt::println("Wrote {}.", output_.string());
  }

  CheckOptions check_;
  fs::path output_ = "report.html";
  fs::path junit_;
  bool mutate_ = false;
};

const Registered<Mutate> registered_mutate;
const Registered<Triage> registered_triage;
const Registered<Report> registered_report;

}  // namespace
}  // namespace doppel::cli
