#pragma once

/// Kinds of difference that are real, but that a project may accept as a whole.

#include "harness/compare/judge.hpp"

namespace doppel::diff {

enum class Cause : std::uint8_t { mistake, call_order, excess_precision, undefined_behaviour };

/// "excess precision". Empty for a plain mistake.
std::string_view name_of(Cause cause);

/// Of a case that diverges as it is. `runs` are the callees that the plan would run without it.
Cause cause_of(PairJudge& judge, const InventedCase& values, const std::set<PairId>& runs);

struct Oddity {
  std::string reason;
  bool is_impossible = false;  ///< Otherwise, doppel cannot tell whether the program can meet it.
};

/// Of a case that diverges: it needs a `bool` that is neither 0 nor 1, or objects that overlap in
/// part.
std::optional<Oddity> oddity_of(PairJudge& judge, const InventedCase& values);

}  // namespace doppel::diff
