#pragma once

#include "harness/judge/judge.hpp"
#include "harness/judge/overruns.hpp"
#include "harness/judge/signatures.hpp"

namespace doppel {

/// The judge's slow path for emulated code. Before the port is blamed, or new code is counted as
/// covered, the original must have stayed within bounds and given an outcome that follows from the
/// case alone.
class Examiner {
 public:
  Examiner(Judge& judge, World& world, CallLog& calls, EmulatedSide& original);

  /// `differed` tells how the case came out with the scramble that its noise picks.
  Judgement examine(const Case& values, bool differed);
  /// For an original that did not finish.
  std::optional<Judgement> examine_unfinished(const Case& values);
  /// For a stretched case, before the port runs.
  std::optional<Judgement> examine_overflow(const Case& values);
  std::vector<std::string> objections();

  std::uint32_t most_allocations = 0;

 private:
  const TracedRun& learn_from(const Case& values);
  Judgement examine_pristine(const Case& values);
  [[nodiscard]] Judgement refuse(const Overruns::Finding& finding) const;
  bool differs_under(const Case& values, const Scramble& scramble);
  Judgement blame_unchosen(const Case& values, Scramble scramble);
  Judgement blame_padding(const Case& values, Difference difference);

  Judge& judge_;
  World& world_;
  CallLog& calls_;
  EmulatedSide& original_;
  emu::Locals locals_;
  Overruns overruns_;
  Signatures signatures_;
  std::map<Address, Address> own_code_;  ///< Where each instruction starts and ends.
  bool has_effects_ = false, has_examined_ = false, has_tried_simplest_ = false;
};

}  // namespace doppel
