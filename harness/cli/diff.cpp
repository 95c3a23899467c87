#include <algorithm>

#include "emu/image/names.hpp"
#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "emu/support/suggest.hpp"
#include "harness/cli/command.hpp"
#include "harness/diff/driver.hpp"
#include "harness/diff/inference.hpp"
#include "harness/diff/summary.hpp"
#include "harness/model/result_json.hpp"
#include "harness/pairing/recognition.hpp"
#include "harness/support/cache.hpp"
#include "harness/support/program.hpp"
#include "harness/support/text.hpp"

namespace doppel::cli {
namespace {

class Diff final : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {"diff", "Compare every function of a rebuilt program with the original's",
            "diff GAME.exe rebuilt.exe --names game.csv"};
  }

  void declare(Options& options) override {
    options.require("ORIGINAL", &original_, "A 32-bit Windows EXE or DLL");
    options.require("REBUILT", &rebuilt_, "Its decompilation, built for 32-bit Windows");
    options.add("--names", &names_[diff::original], "A map or CSV file of the original's names");
    options.add("--rebuilt-names", &names_[diff::rebuilt], "The same for the rebuilt file");
    options.add("--only", &only_, "Judge just the functions whose names match this glob");
    options.add("--cases", &options_.cases, "Cases for each function, once all its code has run");
    options.add("--seed", &options_.seed, "The same seed gives the same cases");
    options.add("--time", &seconds_, "Then go on with libFuzzer for this many seconds");
    options.add("--corpus", &options_.corpus, "The folder of saved cases");
    options.add("--no-corpus", &no_corpus_, "Skip the saved cases");
    options.add("--replay", &replay_, "Run one saved case, and explain it");
    options.add("--save-names", &saved_names_[diff::original],
                "Write what was worked out about the original, as a CSV for --names");
    options.add("--save-rebuilt-names", &saved_names_[diff::rebuilt],
                "The same for --rebuilt-names");
    options.add("--jobs", &jobs_, "Functions to work on at a time");
    options.add("--json", &json_, "Print JSON");
  }

  int run(const Project&) override {
    if (jobs_ == 0) fail("--jobs takes a number from 1 up");
    if (rebuilt_.size() > 1)
      fail("REBUILT is one linked file; compare {} by itself", printable(rebuilt_[1]));
    if (!options_.corpus.empty() && seconds_ == 0 &&
        !std::filesystem::is_directory(options_.corpus))
      fail("--corpus: there is no folder {}", options_.corpus.string());
    if (no_corpus_ && seconds_ > 0) fail("--time keeps a corpus, so it cannot go with --no-corpus");
    options_.command = fmt::format("{} diff {} {}", shell_word(program_path().string()),
                                   shell_word(original_.string()), shell_word(rebuilt_[0]));
    emu::Image original_image = load(original_, diff::original);
    diff::Pairing pairing(std::move(original_image), load(rebuilt_[0], diff::rebuilt));
    if (no_corpus_) options_.corpus.clear();
    if (seconds_ > 0 && options_.corpus.empty())
      options_.corpus =
          cache_folder() / "diff-corpus" / pairing.image(diff::original).sha256.substr(0, 16);

    diff::recognise_runtime(pairing);
    diff::infer_pairs(pairing, jobs_);
    for (const diff::Build build : diff::both_builds) {
      if (!saved_names_[build].empty())
        write_file(saved_names_[build], diff::inferred_names_csv(pairing, build));
    }
    nlohmann::json all =
        replay_.empty() ? compare(pairing)
                        : nlohmann::json{{"routines", {diff::replay(pairing, replay_, options_)}}};
    Status status = Status::pass;
    for (const nlohmann::json& answer : all["routines"])
      status = worse(status, answer["verdict"].get<Status>());
    all["verdict"] = status;
    all["seed"] = options_.seed;
    if (!json_) fmt::print("{}", diff::format_summary(all));
    for (nlohmann::json& answer : all["routines"]) answer.erase("text");
    if (json_) fmt::println("{}", json_text(all));
    return exit_code(status);
  }

 private:
  emu::Image load(const std::filesystem::path& path, diff::Build build) {
    emu::Image image = emu::Image::load_with_symbols(path);
    for (const std::string& file : names_[build]) {
      emu::load_names(image, file);
      options_.command += fmt::format(
          " {} {}", build == diff::original ? "--names" : "--rebuilt-names", shell_word(file));
    }
    return image;
  }

  /// The functions, then the globals.
  [[nodiscard]] std::array<std::vector<diff::PairId>, 2> select(
      const diff::Pairing& pairing) const {
    // Overloads have their address after their name.
    const auto fits = [](const std::string& glob, const std::string& name) {
      return matches(glob, name) || matches(glob + " at 0x*", name);
    };
    std::array<std::vector<diff::PairId>, 2> selected;
    std::vector<std::string> names;
    for (diff::PairId id = 0; id < pairing.all.size(); ++id) {
      names.push_back(pairing[id].name);
      if (only_.empty() || std::ranges::any_of(only_, [&](const std::string& glob) {
            return fits(glob, names.back());
          }))
        selected[pairing[id].is_code ? 0 : 1].push_back(id);
    }
    for (const std::string& glob : only_) {
      if (std::ranges::any_of(names, [&](const std::string& name) { return fits(glob, name); }))
        continue;
      const auto unpaired = std::ranges::find(pairing.unpaired, glob, &diff::Unpaired::name);
      if (unpaired != pairing.unpaired.end())
        fail("--only: {} is in {}, but has no counterpart", printable(glob),
             pairing.image(unpaired->build).name);
      fail("--only: no pair is named {}{}", printable(glob), did_you_mean(glob, names));
    }
    return selected;
  }

  [[nodiscard]] nlohmann::json compare(const diff::Pairing& pairing) const {
    const auto [functions, globals] = select(pairing);
    std::vector<nlohmann::json> answers = diff::check_all(pairing, functions, options_, jobs_);
    if (seconds_ > 0) diff::fuzz_all(pairing, functions, answers, options_, jobs_, seconds_);
    answers.append_range(diff::check_first_values(pairing, globals));
    nlohmann::json all = diff::json_of(pairing);
    all["routines"] = std::move(answers);
    return all;
  }

  std::filesystem::path original_, replay_;
  std::vector<std::string> rebuilt_, only_;
  diff::Both<std::vector<std::string>> names_;
  diff::Both<std::filesystem::path> saved_names_;
  diff::DiffOptions options_;
  double seconds_ = 0;
  std::uint32_t jobs_ = core_count();
  bool json_ = false, no_corpus_ = false;
};

const Registered<Diff> registered_diff;

}  // namespace
}  // namespace doppel::cli
