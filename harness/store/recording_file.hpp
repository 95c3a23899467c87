#pragma once

#include <string>
#include <vector>

#include "harness/model/outcome.hpp"
#include "harness/store/fingerprint.hpp"
#include "harness/store/recording.hpp"
#include "harness/world/world.hpp"

namespace doppel {

/// One case and its outcome, as the text that a recording holds. docs/formats.md describes it.
struct RecordedCase {
  std::string inputs;  ///< The bytes that differ from those of the case before.
  std::vector<std::string> buffers;
  std::string exit, result, writes, calls;
  std::string pointees;
  /// Lists of numbers: each patch's four; each freed range's two; and the failing allocation, the
  /// count of allocations and the floating-point modes.
  std::vector<std::uint32_t> patches, freed, state;

  /// `world` must hold `values`, so that only the bytes which the run changed are kept. Throws
  /// Error if one of them is in neither a declared global nor doppel's own memory.
  static RecordedCase of(const Case& values, const Case& before, const Outcome& outcome,
                         const World& world);
  [[nodiscard]] std::string line() const;
};

/// The content of a recording's file.
struct RecordingFile {
  std::int64_t version = 2;
  std::string routine;

  Recording::Header header;
  Fingerprint binding;
  bool within_domain = true;  ///< No saved case or adjuster put a number outside its domain.
  CoverageCounts coverage;
  std::set<std::string> models;
  std::vector<RecordedCase> cases;

  [[nodiscard]] std::string text() const;
};

/// The first number of the case that is outside its domain, or null.
const Scalar* first_outside_domain(const Schema& schema, const Case& values);

}  // namespace doppel
