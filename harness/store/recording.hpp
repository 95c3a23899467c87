#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "harness/compare/outcome.hpp"

namespace doppel {

class Session;

/// Counts of a routine's own code. What is declared unreachable is left out of the totals.
struct CoverageCounts {
  std::uint32_t instructions = 0, instructions_covered = 0;
  std::uint32_t directions = 0, directions_covered = 0;
  std::uint32_t unreachable = 0;  ///< Instructions.
};

/// What the original did on some cases, for machines without the binary. It is a Side: on any
/// other case its ending is `unknown`.
struct Recording : Side {
  /// What a Session must know before it has a schema.
  struct Header {
    Address entry;
    bool uses_rand = false;
  };

  static std::filesystem::path path_in(const std::filesystem::path& corpus_of_routine);
  static Header read_header(const std::filesystem::path& path);
  /// Called last in Session's constructor. Throws Error if the recording is damaged, is from
  /// another binary than the one pinned, or no longer fits the binding.
  static std::unique_ptr<Recording> load(const std::filesystem::path& path, const Session& session);

  std::vector<Case> cases;
  CoverageCounts coverage;       ///< That these cases had when they were recorded.
  std::set<std::string> models;  ///< The runtime models that answered.
};

}  // namespace doppel
