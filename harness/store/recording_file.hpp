#pragma once

#include <string>
#include <vector>

#include "harness/compare/stage.hpp"
#include "harness/store/fingerprint.hpp"
#include "harness/store/recording.hpp"

namespace doppel {

/// One case and its outcome, as the text that a recording holds. docs/formats.md describes it.
struct RecordedCase {
  std::string inputs;  ///< The bytes that differ from those of the case before.
  std::vector<std::string> buffers;
  std::string exit, result, writes, calls;

  /// `stage` must hold `values`, so that only the bytes which the run changed are kept. Throws
  /// Error if one of them is in neither a declared global nor doppel's own memory.
  static RecordedCase of(const Case& values, const Case& before, const Outcome& outcome,
                         const Stage& stage);
  [[nodiscard]] std::string line() const;
};

/// The content of a recording's file.
struct RecordingFile {
  std::string routine;
  std::string sha256;  ///< Of the binary.
  Recording::Header header;
  Fingerprint binding;
  bool within_domain = true;  ///< No saved case or adjuster put a number outside its domain.
  CoverageCounts coverage;
  std::set<std::string> models;
  std::vector<RecordedCase> cases;

  [[nodiscard]] std::string text() const;
};

/// `Recording::load` for text in memory. `source` is for messages.
std::unique_ptr<Recording> parse_recording(std::string_view text, std::string_view source,
                                           Stage& stage);

/// The first number of the case that is outside its domain, or null.
const Scalar* first_outside_domain(const Schema& schema, const Case& values);

}  // namespace doppel
