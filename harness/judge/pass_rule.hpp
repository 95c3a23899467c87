#pragma once

/// The one rule by which every command turns its cases into a routine's status.

#include <filesystem>

#include "harness/judge/pair.hpp"

namespace doppel {

/// With a smaller share of its cases compared, a routine is inconclusive.
inline constexpr std::uint64_t least_percent_compared = 5;

/// What a command sets out to show. One that aims lower is not failed for that, but cannot pass.
enum class Aim : std::uint8_t {
  pass,         ///< It searches until all code has run.
  search,       ///< It may end before all code has run.
  given_cases,  ///< The user chose the cases, so most may be out of domain.
};

/// Sets the status from the counts, the coverage and the objections in `result`.
void decide(Result& result, Aim aim, std::uint32_t coverage_floor = 100);

/// Counts the cases of one pair.
class Tally {
 public:
  explicit Tally(Pair& pair);

  /// `file` holds the case, if it is a saved one that must stay compared.
  void count(const Case& values, const Judgement& judgement,
             const std::filesystem::path* file = nullptr) {
    if (judgement.agrees()) [[likely]] {
      ++result.cases;
    } else {
      count_other(values, judgement, file);
    }
  }
  /// Objects, and returns true, once so much was spent on cases that were not compared that there
  /// is no point in going on.
  bool gives_up();
  /// Adds the coverage, and what the verdict rests on. `decide` is left to do.
  Result& close();

  Result result;

 private:
  void count_other(const Case& values, const Judgement& judgement,
                   const std::filesystem::path* file);
  void vote_for_reason(const std::string& reason);

  Pair& pair_;
  std::int64_t wasted_blocks_ = 0;
  std::uint64_t votes_ = 0;
};

}  // namespace doppel
