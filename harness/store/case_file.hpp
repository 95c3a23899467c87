#pragma once

/// Saved cases: versioned text files of named values. docs/formats.md describes them.

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "harness/world/world.hpp"

namespace doppel {

inline constexpr std::uint32_t case_version = 2;
inline constexpr std::string_view failing_allocation_name = "malloc.fails";

/// "name = value" for every input that a side can reach, with runs of equal elements on one line.
/// `brief` is for reports: it leaves out long arrays' simplest elements, and cuts long buffers.
std::vector<std::string> named_values(const Schema& schema, const Case& values, bool brief = false);

/// The whole file. `comment` may have several lines.
std::string format_case(const Schema& schema, const Case& values, std::string_view comment = {});

struct ParsedCase {
  Case values;
  std::vector<std::string> notes;  ///< Inputs that the text lacks; values outside their domain.
};

/// Reads a file's text, or bare "name = value" lines. Values are taken as written, neither fitted
/// nor adjusted. Throws Error, naming `source` and the line, if the case cannot keep its meaning.
ParsedCase parse_case(const World& world, std::string_view text, std::string_view source);
/// Reads a saved case, or a raw libFuzzer input.
ParsedCase load_case(const World& world, const std::filesystem::path& path);
/// Nothing if another run has removed the file since it was listed.
std::optional<Case> load_unless_removed(const World& world, const std::filesystem::path& path);
/// The routine that a saved case names; empty for a raw input.
std::string routine_named_in(const std::filesystem::path& path);

/// "<hash of the values>.case".
std::string case_file_name(const Schema& schema, const Case& values);
/// Whether a file is just as `save_case` wrote it with no comment: its name is its own hash.
bool is_unedited(const std::filesystem::path& path);
/// Writes `folder`/case_file_name(), whole or not at all, and returns its path.
std::filesystem::path save_case(const Schema& schema, const Case& values,
                                const std::filesystem::path& folder, std::string_view comment = {});
struct CorpusFolders {
  explicit CorpusFolders(const std::filesystem::path& of_routine)
      : root(of_routine), seeds(root / "seeds"), findings(root / "findings") {}

  std::filesystem::path root;  ///< Holds the regression cases.
  std::filesystem::path seeds, findings;
};

/// Whether `path` is spelled as something under `folder`.
inline bool is_inside(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

/// The saved cases and raw libFuzzer findings under `folder`, at any depth, sorted.
std::vector<std::filesystem::path> saved_cases(const std::filesystem::path& folder);

}  // namespace doppel
