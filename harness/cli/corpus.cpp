#include "harness/fuzz/corpus.hpp"

#include <nlohmann/json.hpp>

#include "emu/support/format.hpp"
#include "emu/support/suggest.hpp"
#include "harness/cli/command.hpp"
#include "harness/drive/check_json.hpp"
#include "harness/support/children.hpp"

namespace doppel::cli {
namespace {

namespace fs = std::filesystem;

class Corpus final : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {"corpus", "Minimise the seeds, merge other corpora in, or export seeds for libFuzzer",
            "corpus merge --from nightly/corpus"};
  }

  void declare(Options& options) override {
    options.require("ACTION", &action_, "minimise, merge or export");
    options.add("ROUTINES", &patterns_, "Names, globs or originals; by default, all");
    options.add("--from", &sources_, "For merge: a corpus, with a folder for each routine");
    options.add("--to", &destination_, "For export: gets a folder of raw inputs for each routine");
    options.add("--jobs", &jobs_, "Routines at a time");
    options.add("--json", &json_, "Print JSON");
    options.add(settings_);
  }

  int run() override {
    const std::vector<const Routine*> routines = Suite::instance().select(patterns_);
    check_usage(routines);
    nlohmann::json rows = nlohmann::json::array();
    Status status = Status::pass;
    const auto task = [&](std::size_t index) { return json_text(act(*routines[index])); };
    run_in_children(routines.size(), jobs_, task, [&](std::size_t index, const ChildResult& child) {
      nlohmann::json& row = rows.emplace_back();
      if (child.ending == ChildResult::Ending::returned) {
        row = nlohmann::json::parse(child.text);
        if (row.value("diverging", 0) > 0) status = worse(status, Status::diverge);
      } else {
        const bool died = child.ending == ChildResult::Ending::died;
        row["message"] = (died ? "error: its process " : "error: ") + child.text;
        status = worse(status, Status::error);
      }
      row["name"] = routines[index]->name;
      if (!json_) print_row(row);
    });
    if (json_) fmt::println("{}", json_text({{"routines", rows}}));
    return static_cast<int>(status);
  }

 private:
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
    if (jobs_ == 0) fail("--jobs takes a number from 1 up");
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

  [[nodiscard]] nlohmann::json act(const Routine& routine) const {
    if (settings_.path_of(Suite::instance().original_of(routine)).empty()) {
      return {{"message", fmt::format("skipped: it needs --exe {}=PATH", routine.original)}};
    }
    Session session(routine, settings_);
    std::vector<fs::path> folders;
    folders.reserve(sources_.size());
    for (const fs::path source : sources_) folders.push_back(source / routine.name);
    const CorpusChange change = action_ == "minimise" ? minimise_corpus(session)
                                : action_ == "merge"
                                    ? merge_corpus(session, folders)
                                    : export_corpus(session, destination_ / routine.name);
    return {{"read", change.read},
            {"added", change.added},
            {"removed", change.removed},
            {"diverging", change.diverging}};
  }

  static void print_row(const nlohmann::json& row) {
    std::string text = row.value("message", "");
    for (const char* count : {"read", "added", "removed", "diverging"}) {
      const int files = row.value(count, 0);
      if (text.empty() || files > 0)
        text += fmt::format("{}{} {}", text.empty() ? "" : ", ", files, count);
    }
    fmt::println("{}: {}", row.value("name", ""), text);
  }

  std::string action_;
  std::vector<std::string> patterns_;
  std::vector<std::string> sources_;
  fs::path destination_;
  std::uint32_t jobs_ = core_count();
  bool json_ = false;
  Settings settings_;
};

const Registered<Corpus> registered_corpus;

}  // namespace
}  // namespace doppel::cli
