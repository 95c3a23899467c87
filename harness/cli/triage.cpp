#include "harness/explain/triage.hpp"
#include "emu/support/format.hpp"
#include "harness/cli/routine_command.hpp"
#include "harness/store/case_file.hpp"

namespace doppel::cli {

namespace fs = std::filesystem;
using nlohmann::json;

json explained(const Cause& cause) {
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

namespace {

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
  std::vector<const Routine*> select(const Project& project) override {
    const Suite& suite = project.suite;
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
        files_[routine_.empty() ? suite.routine_of_case(file) : routine_].push_back(file);
      }
    }
    if (words_.empty() && !routine_.empty()) patterns.push_back(routine_);
    std::vector<const Routine*> routines;
    if (!patterns.empty() || files_.empty()) routines = suite.select(patterns);
    std::erase_if(routines, [&](const Routine* routine) {
      return files_.contains(routine->name) || saved_cases(project.corpus_of(*routine)).empty();
    });
    for (const auto& [name, files] : files_) routines.push_back(&suite.find(name));
    return routines;
  }

  [[nodiscard]] bool writes_corpus() const override { return promote_; }

  json work(const Project& project, const Routine& routine) override {
    const TriageResult result = triage(project.subject(routine), files_[routine.name], promote_);
    // Findings that are fixed say nothing of the rest of the routine.
    json data{{"verdict", worse(result.status, Status::no_divergence)},
              {"provenance", result.provenance},
              {"causes", json::array()},
              {"fixed", result.fixed},
              {"promoted", result.promoted},
              {"problems", result.problems}};
    for (const Cause& cause : result.causes) data["causes"].push_back(explained(cause));
    const bool is_empty = result.status == Status::pass && result.fixed.empty();
    data["text"] = is_empty ? "" : format_triage(result);
    return data;
  }

  void show(const json& answer) override {
    has_shown_ |= !answer.value("text", "a failure").empty();
    RoutineCommand::show(answer);
  }

  void finish(json& all) override {
    all["verdict"] = worse(all["verdict"].get<Status>(), Status::no_divergence);
    if (!json_ && !has_shown_) fmt::println("There are no findings.");
  }

  bool has_shown_ = false;

  std::map<std::string, std::vector<fs::path>> files_;  ///< By routine.
  std::string routine_;
  bool promote_ = false;
};

const Registered<Triage> registered_triage;

}  // namespace
}  // namespace doppel::cli
