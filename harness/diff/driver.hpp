#pragma once

#include <nlohmann/json.hpp>

#include "harness/diff/check.hpp"

namespace doppel::diff {

/// A result as --json has it: what `check` gives, and more.
nlohmann::json json_of(const PairResult& result, const Counterparts& pair);

/// Judges functions, `jobs` at a time, and shows progress. The answers are in their order.
std::vector<nlohmann::json> check_all(const Pairing& pairing, const std::vector<PairId>& functions,
                                      const DiffOptions& options, std::uint32_t jobs);

/// Shares `seconds` among the functions that have not diverged, and replaces their answers. Those
/// whose corpus has waited longest come first.
void fuzz_all(const Pairing& pairing, const std::vector<PairId>& functions,
              std::vector<nlohmann::json>& answers, const DiffOptions& options, std::uint32_t jobs,
              double seconds);

/// An answer for each of `globals` whose first values differ.
std::vector<nlohmann::json> check_first_values(const Pairing& pairing,
                                               const std::vector<PairId>& globals);

nlohmann::json replay(const Pairing& pairing, const std::filesystem::path& file,
                      const DiffOptions& options);

}  // namespace doppel::diff
