#pragma once

#include <functional>

#include "harness/judge/pass_rule.hpp"

namespace doppel {

class Checker;

struct CheckOptions {
  std::uint64_t cases = 100'000;  ///< Random ones, after the saved and the boundary cases.
  std::uint64_t seed = 1;
  bool use_corpus = true;
  /// Called with every case, just after it is judged.
  std::function<void(const Case&, const Judgement&)> observe;
  /// Runs the random cases in place of `check`'s own loop, as `run_as_property` does.
  void (*run_random)(Checker&) = nullptr;
};

/// Saved cases, boundary cases, random ones, then a search steered at the code's comparisons.
/// Stops at the first divergence. Throws Error for a saved case that cannot be read.
Result check(Pair& pair, const CheckOptions& options = {});
/// The same with a pair of its own; an Error becomes the status `error`.
Result check(const Subject& subject, const CheckOptions& options = {});

/// One run of `check`, as its parts see it.
class Checker {
 public:
  Checker(Pair& checked, const CheckOptions& given)
      : pair(checked), options(given), tally(checked) {}

  /// Judges and counts a case, and returns its cost. A case that diverges is shrunk and explained.
  std::int64_t take(const Case& values, const std::filesystem::path* file = nullptr);
  /// Counts a case that the caller has judged, and leaves a divergence to the caller.
  void count(const Case& values, const Judgement& judgement,
             const std::filesystem::path* file = nullptr);
  /// False once there is no point in going on.
  [[nodiscard]] bool goes_on() const { return goes_on_; }

  Pair& pair;
  const CheckOptions& options;
  Tally tally;
  std::vector<Case> notable;  ///< Each ran new code.

 private:
  bool goes_on_ = true;
};

}  // namespace doppel
