#pragma once

#include "harness/compare/coverage.hpp"
#include "harness/compare/judge.hpp"
#include "harness/search/solver.hpp"

namespace doppel::diff {

/// Changes invented cases so that a comparison, in either build, lands on its boundary.
class PairSteering {
 public:
  /// Gets each changed case, and says whether to go on.
  using Take = std::function<bool(InventedCase)>;

  PairSteering(PairJudge& judge, const Both<BuildCoverage>& coverage)
      : judge_(judge), coverage_(coverage) {}

  /// Aims at each comparison that a case reaches, and that has not been tried enough. With
  /// `only_open`, just at those that decide a branch which has yet to go some way.
  void steer(const InventedCase& start, bool only_open, const Take& take);
  /// Changes a case so that an access of the original, which its last run made, goes to `wanted`.
  std::optional<InventedCase> steer_index(const InventedCase& start, const Indexing& indexing,
                                          Address wanted);
  /// After a change of plan, every boundary is worth another try.
  void forget() { tries_.clear(); }

 private:
  /// A comparison, with all that is needed to move it once its trace has gone.
  struct Target {
    Build build;
    Comparison comparison;
    std::size_t turn = 0;
    Operands operands;
    std::array<std::optional<Read>, 2> bases;
    std::array<Input, 2> values;  ///< Of operands that are pointers.
    std::vector<Read> reads;
    bool is_open = false;
  };

  Target target_of(Build build, const Comparison& comparison, std::size_t turn);
  std::vector<Target> targets_in(Build build, bool only_open);
  std::vector<std::int64_t> differences_for(const Target& target);
  std::optional<InventedCase> move(const InventedCase& start, const Target& target,
                                   std::int64_t difference);
  std::optional<InventedCase> move_pointer(const InventedCase& start, const Target& target,
                                           std::int64_t difference);
  std::optional<InventedCase> solve_for(
      const InventedCase& start, const std::vector<Read>& reads, Goal goal, Build build,
      const std::function<std::optional<Comparison>(const emu::Trace&)>& find);
  std::vector<InventedCase> splices(const InventedCase& start, Build build);
  std::vector<InventedCase> effects(const InventedCase& start);
  bool is_worth_a_try(std::uint64_t key, bool is_open);

  PairJudge& judge_;
  const Both<BuildCoverage>& coverage_;
  boost::unordered_flat_map<std::uint64_t, std::uint32_t> tries_;
};

}  // namespace doppel::diff
