#pragma once

#include <filesystem>

#include "harness/compare/search.hpp"
#include "harness/diff/explain.hpp"

namespace doppel::diff {

struct DiffOptions {
  std::uint64_t cases = 200;  ///< At least, for a function that is short enough.
  std::uint64_t seed = 1;
  std::filesystem::path corpus;  ///< Has a folder for each function. It may be empty.
  std::string command;           ///< Words for a shell, to compare the same files again.
};

struct PairResult : Result {
  CoverageCounts rebuilt_coverage;
  std::optional<Explanation> explanation;
  bool lacks_only_coverage = false;  ///< It is inconclusive, but nothing has differed.
};

/// The folder, within a corpus, of one function's cases.
std::filesystem::path folder_of(const std::filesystem::path& corpus, const Counterparts& function);

/// Judges and counts the cases of one function, and gives its verdict.
class PairCheck {
 public:
  PairCheck(Bench& bench, PairId function, const DiffOptions& options);

  /// Saved cases, then a search. Throws Error for a saved case that cannot be read.
  void run();
  /// One saved case, just as it is.
  PairResult replay(std::string_view text, const std::filesystem::path& file);
  /// Whether a divergence has been found that is a plain mistake.
  [[nodiscard]] bool is_settled() const { return finding_ && finding_->cause == Cause::mistake; }
  /// Shrinks, saves and explains a divergence.
  PairResult close();

  PairJudge judge;
  PairSearch search;
  std::size_t saved_cases_kept = 0;  ///< The first of the search's kept cases came from files.

 private:
  struct Finding {
    InventedCase values;
    std::set<PairId> runs;
    Cause cause;
    std::set<PairId> callees_run;
  };

  PairSearch::Fate count(InventedCase& values);
  PairSearch::Fate count_divergence(InventedCase& values, const Ruling& ruling);
  std::set<PairId> callees_run(InventedCase values);
  std::optional<PairId> diverging_callee(const InventedCase& values);
  bool needs_unpassed_argument(const InventedCase& values);
  bool fits_another_order(const InventedCase& values);
  void run_saved();
  void check_arrays();
  void review_doubts();
  void add_explanation(const Finding& finding, const std::filesystem::path& file);

  const DiffOptions& options_;
  const Counterparts& function_;
  PairResult result_;
  std::optional<Finding> finding_;
  std::vector<InventedCase> doubts_;
  std::uint32_t divergences_ = 0;
  bool has_changed_order_ = false, has_run_callers_ = false;
  bool is_for_a_caller_ = false;
};

}  // namespace doppel::diff
