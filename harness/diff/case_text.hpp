#pragma once

#include <filesystem>

#include "harness/compare/judge.hpp"

namespace doppel::diff {

/// A line for each input: "arg1->0x8 = 5", "tick#1 sets score = 3".
Lines named_inputs(InventedWorld& world, const InventedCase& values);

/// A case as a file, with what the plan must be to run it again. docs/formats.md describes it.
std::string format_case(PairJudge& judge, const InventedCase& values, const std::set<PairId>& runs);

/// The function that a saved case is for. `source` is for messages. Throws Error.
PairId function_of_case(const Pairing& pairing, std::string_view text, std::string_view source);

struct SavedCase {
  InventedCase values;
  std::set<PairId> runs;  ///< The callees that really ran.
};

/// Throws Error for a line that it cannot read.
SavedCase parse_case(PairJudge& judge, std::string_view text, std::string_view source);

inline constexpr std::uint64_t largest_case_file = 16U << 20;

}  // namespace doppel::diff
