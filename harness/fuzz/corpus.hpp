#pragma once

/// Keeps a routine's seeds few and small. New files are complete before any old one goes.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "harness/judge/pair.hpp"
#include "harness/store/case_file.hpp"

namespace doppel {

struct CorpusChange {
  std::uint64_t read = 0, added = 0;  ///< Files.
  std::uint64_t diverging = 0;        ///< Of those read.
  Lines removed;
};

/// Replaces the seeds by few, shrunk ones that cover as much of both sides. A seed that diverges
/// or is inconclusive stays as it is, and so does any file that a person wrote or edited.
CorpusChange minimise_corpus(Pair& pair);
/// Takes in other folders of the routine: all regression cases and findings, any case that
/// diverges, and the seeds and raw libFuzzer inputs that add coverage.
CorpusChange merge_corpus(Pair& pair, const std::vector<std::filesystem::path>& folders);
/// Writes the seeds and regression cases as raw libFuzzer inputs.
CorpusChange export_corpus(const Pair& pair, const std::filesystem::path& folder);

}  // namespace doppel
