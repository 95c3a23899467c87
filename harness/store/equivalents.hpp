#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "emu/analysis/mutants.hpp"

namespace doppel {

/// One line of a routine's equivalent.txt: a mutant that does not change behaviour.
struct Equivalent {
  Address address;
  std::string text;  ///< The changed instruction, or "*" for every change to it.
  std::string reason;
  std::string place;  ///< File and line.

  [[nodiscard]] bool names(const emu::Mutant& mutant) const;
};

/// Throws Error, naming `source` and the line.
std::vector<Equivalent> parse_equivalents(std::string_view text, std::string_view source);
/// The list in a routine's corpus folder; empty if it has none.
std::vector<Equivalent> load_equivalents(const std::filesystem::path& folder);

}  // namespace doppel
