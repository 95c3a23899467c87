#include "emu/support/format.hpp"
#include "harness/cli/routine_command.hpp"
#include "harness/drive/mutation.hpp"

namespace doppel::cli {

using nlohmann::json;

json explained(const MutationResult& result) {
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

namespace {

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
    corpus_.declare(options);
    declare_shared(options);
  }

 private:
  [[nodiscard]] bool writes_corpus() const override { return !no_save_; }

  json work(const Project& project, const Routine& routine) override {
    const Subject subject = project.subject(routine);
    options_.save = !no_save_;
    if (options_.save) corpus_.claim(project, subject);
    const MutationResult result = mutate(subject, options_);
    json answer = explained(result);
    answer.update({{"verdict", result.status}, {"text", format_mutation(result)}});
    return answer;
  }

  CorpusWriter corpus_;

  MutationOptions options_;
  bool no_save_ = false;
};

const Registered<Mutate> registered_mutate;

}  // namespace
}  // namespace doppel::cli
