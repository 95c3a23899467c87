#include "harness/fuzz/corpus.hpp"

#include <nlohmann/json.hpp>

#include "emu/support/format.hpp"
#include "emu/support/suggest.hpp"
#include "harness/cli/routine_command.hpp"
#include "harness/model/result_json.hpp"

namespace doppel::cli {
namespace {

namespace fs = std::filesystem;

class Corpus final : public RoutineCommand {
 public:
  [[nodiscard]] About about() const override {
    return {"corpus", "Minimise the seeds, merge other corpora in, or export seeds for libFuzzer",
            "corpus merge --from nightly/corpus"};
  }

  void declare(Options& options) override {
    options.require("ACTION", &action_, "minimise, merge or export");
    options.add("ROUTINES", &words_, "Names, globs or originals; by default, all");
    options.add("--from", &sources_, "For merge: a corpus, with a folder for each routine");
    options.add("--to", &destination_, "For export: gets a folder of raw inputs for each routine");
    corpus_.declare(options);
    declare_shared(options);
  }

 private:
  std::vector<const Routine*> select(const Project& project) override {
    std::vector<const Routine*> routines = project.suite.select(words_);
    check_usage(routines);
    return routines;
  }

  [[nodiscard]] bool writes_corpus() const override { return action_ == "merge"; }

  void finish(nlohmann::json& all) override {
    // It looks after files, and judges no routine.
    all.erase("verdict");
    for (nlohmann::json& answer : all["routines"]) answer.erase("verdict");
  }
  void check_usage(const std::vector<const Routine*>& routines) {
    const std::vector<std::string> actions{"minimise", "merge", "export"};
    if (action_ == "minimize") action_ = "minimise";
    if (!std::ranges::contains(actions, action_)) {
      fail("corpus has no action {}{}", printable(action_),
           did_you_mean(action_, actions, "; it has minimise, merge and export"));
    }
    if (sources_.empty() == (action_ == "merge"))
      fail("--from FOLDER goes with merge, which needs it");
    if (destination_.empty() == (action_ == "export"))
      fail("--to FOLDER goes with export, which needs it");

    for (const fs::path source : sources_) {
      const auto is_there = [&](const Routine* routine) {
        return fs::is_directory(source / routine->name);
      };
      if (std::ranges::none_of(routines, is_there)) {
        fail("{} has no folder of a routine, such as {}; give the folder that holds them",
             source.string(), routines[0]->name);
      }
    }
  }

  nlohmann::json work(const Project& project, const Routine& routine) override {
    if (project.path_of(project.suite.original_of(routine)).empty()) {
      const std::string message = fmt::format("skipped: it needs --exe {}=PATH", routine.original);
      return {{"verdict", Status::no_divergence},
              {"message", message},
              {"text", fmt::format("{}: {}\n", routine.name, message)}};
    }
    Pair pair(project.subject(routine));
    std::vector<fs::path> folders;
    for (const fs::path source : sources_) {
      if (fs::exists(source / routine.name)) folders.push_back(source / routine.name);
    }
    CorpusChange change;
    if (action_ == "export") {
      change = export_corpus(pair, destination_ / routine.name);
    } else if (action_ == "merge" ? !folders.empty() : fs::exists(pair.subject.corpus)) {
      corpus_.claim(project, pair.subject);
      change = action_ == "merge" ? merge_corpus(pair, folders) : minimise_corpus(pair);
    }
    return {{"verdict", change.diverging > 0 ? Status::diverge : Status::no_divergence},
            {"read", change.read},
            {"added", change.added},
            {"removed", change.removed.size()},
            {"removed_files", change.removed},
            {"diverging", change.diverging},
            {"text", format_change(routine.name, change)}};
  }

  static std::string format_change(const std::string& routine, const CorpusChange& change) {
    std::string text = fmt::format("{}: {} read", routine, change.read);
    for (const auto& [count, word] : {std::pair{change.added, "added"},
                                      {change.removed.size(), "removed"},
                                      {change.diverging, "diverging"}}) {
      if (count > 0) text += fmt::format(", {} {}", count, word);
    }
    for (const std::string& file : change.removed) text += "\n  removed " + file;
    return text + '\n';
  }

  std::string action_;
  std::vector<std::string> sources_;
  fs::path destination_;
  CorpusWriter corpus_;
};

const Registered<Corpus> registered_corpus;

}  // namespace
}  // namespace doppel::cli
