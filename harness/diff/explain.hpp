#pragma once

#include "harness/diff/causes.hpp"

namespace doppel::diff {

/// The smallest case that diverges by the same fault, by the plan as it is. It has no seed, so it
/// lists every input that is not zero or as in the file.
InventedCase shrink(PairJudge& judge, InventedCase values);

struct Explanation {
  Divergence divergence;
  std::string rebuilt_instruction;
  std::string cause;
  std::string confirmed;  ///< What differed once the callees really ran.
  Both<Lines> traces;     ///< The instructions behind each build's value.
};

/// Of a case that diverges as it is. `runs` are the callees that the plan would run without it.
Explanation explain(PairJudge& judge, const InventedCase& values, const std::set<PairId>& runs);

/// Whether a value that differs was made, in either build, by code other than the function's own.
bool arises_in_a_callee(PairJudge& judge, InventedCase values);

Blocks blocks_of(const Explanation& explanation);

}  // namespace doppel::diff
