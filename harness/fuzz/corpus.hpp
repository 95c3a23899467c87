#pragma once

/// Keeps a routine's seeds few and small. New files are complete before any old one goes.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "harness/compare/session.hpp"

namespace doppel {

struct CorpusFolders {
  explicit CorpusFolders(const std::filesystem::path& of_routine)
      : root(of_routine), seeds(root / "seeds"), findings(root / "findings") {}

  std::filesystem::path root;  ///< Holds the regression cases.
  std::filesystem::path seeds, findings;
};

/// Whether `path` is spelled as something under `folder`.
bool is_inside(const std::filesystem::path& path, const std::filesystem::path& folder);
/// Nothing if another run has removed the file since it was listed.
std::optional<Case> load_unless_removed(const Session& session, const std::filesystem::path& path);

struct CorpusChange {
  std::uint64_t read = 0, added = 0, removed = 0;  ///< Files.
  std::uint64_t diverging = 0;                     ///< Of those read.
};

/// Replaces the seeds by few, shrunk ones that cover as much of both sides. A seed that diverges
/// or is inconclusive stays as it is.
CorpusChange minimise_corpus(Session& session);
/// Takes in other folders of the routine: all regression cases and findings, any case that
/// diverges, and the seeds and raw libFuzzer inputs that add coverage.
CorpusChange merge_corpus(Session& session, const std::vector<std::filesystem::path>& folders);
/// Writes the seeds and regression cases as raw libFuzzer inputs.
CorpusChange export_corpus(const Session& session, const std::filesystem::path& folder);

}  // namespace doppel
