#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "emu/analysis/outline.hpp"

namespace doppel::draft {

inline constexpr std::string_view preamble = "#include <doppel/doppel.hpp>\n\n";

/// C++ that compiles after the preamble.
struct Draft {
  std::string original;     ///< The binary's name in the suite.
  std::string routine;      ///< The function's.
  std::string declaration;  ///< The DOPPEL_ORIGINAL, which a suite holds once.
  std::string code;         ///< A port with an empty body and its binding, in their own namespace.
};

/// What to call things, where the image's own names will not do. Any text is accepted.
struct Naming {
  std::string original;
  std::string routine;
  std::filesystem::path names_file;
};

Draft draft_of(const emu::Image& image, const emu::FunctionOutline& outline,
               const Naming& naming = {});

}  // namespace doppel::draft
