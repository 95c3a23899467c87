#pragma once

#include <deque>

#include "harness/compare/steering.hpp"

namespace doppel::diff {

/// Makes the cases of one function: fresh ones, mutants of those that ran new code, and steered
/// ones.
class PairSearch {
 public:
  /// What became of a case.
  enum class Fate : std::uint8_t {
    compared,  ///< The sides hold its runs.
    dropped,
    last,  ///< There is no point in going on.
  };
  using Judge = std::function<Fate(InventedCase&)>;

  PairSearch(PairJudge& judge, Judge rule);

  /// Goes on until all code has run and `cases` have been compared, or nothing new turns up.
  /// `patience` is in steps.
  void run(std::uint64_t cases, std::uint64_t patience);
  /// False once the search is over.
  bool take(InventedCase values);

  InventedCase fresh();
  /// Changes a few of the places in `reads`.
  InventedCase mutant_of(InventedCase values, const std::vector<Read>& reads);
  [[nodiscard]] bool is_covered() const;
  [[nodiscard]] std::uint64_t compared() const { return compared_; }

  /// A case that ran new code, with what it read.
  struct Kept {
    InventedCase values;
    std::vector<Read> reads;
  };

  Both<BuildCoverage> coverage;
  PairSteering steering;
  std::deque<Kept> kept;

 private:
  void take_one_more();

  PairJudge& judge_;
  Judge rule_;
  std::size_t steered_ = 0;  ///< Of the kept cases.
  std::optional<InventedCase> last_dropped_, last_compared_;
  std::uint64_t compared_ = 0, last_gain_ = 0;
  std::uint64_t limit_ = UINT64_MAX;  ///< Of effort, while it runs.
  std::uint32_t plan_changes_ = 0;
  bool is_over_ = false;
};

}  // namespace doppel::diff
