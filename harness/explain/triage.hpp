#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/explain/evidence.hpp"

namespace doppel {

/// One mistake in a port, as far as the findings tell it from others.
struct Cause {
  std::string basis;    ///< "port failure", "repair", "branch" or "value".
  std::string summary;  ///< One sentence.
  Address address;      ///< Of the original's instruction; null if none is known.
  Lines alternatives;   ///< Other changes that explain the same findings.
  Lines findings;       ///< Files.
  Divergence smallest;
  Lines comparison, trace, nearest;  ///< See evidence.hpp.
  std::string hint;
  std::string test;            ///< For GoogleTest.
  std::string debug, promote;  ///< Commands.
};

struct TriageResult {
  std::string name;
  std::string provenance;
  Status status = Status::pass;
  std::vector<Cause> causes;
  Lines fixed;     ///< Files that now agree.
  Lines promoted;  ///< Files written to the corpus.
  Lines problems;  ///< Files that could not be read or compared, with why; or the error.
};

/// Groups, shrinks and explains `files`; with none, the routine's findings and any other saved case
/// that diverges. `promote` makes a regression case of each cause's smallest case, and of each of
/// `files` that is fixed. Throws Error.
TriageResult triage(const Subject& subject, const std::vector<std::filesystem::path>& files,
                    bool promote = false);

/// A cause's evidence as labelled blocks, in the order to show them. None is empty.
Blocks blocks_of(const Cause& cause);
/// For a terminal.
std::string format_triage(const TriageResult& result);

}  // namespace doppel
