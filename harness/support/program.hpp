#pragma once

#include <filesystem>
#include <vector>

namespace doppel {

std::filesystem::path program_path();

/// The program, or a shared library that it has loaded.
struct LoadedFile {
  std::filesystem::path path;
  std::uintptr_t bias;  ///< What is added to the addresses in the file.
};

/// Whether a shared library is the system's, the compiler's or one that doppel uses, and so no
/// port.
bool is_system_library(const std::filesystem::path& path);

/// The program comes first.
std::vector<LoadedFile> loaded_files();

struct ProgramVariable {
  std::string symbol;
  std::string source;  ///< The file that it is local to, if it is.
  const std::uint8_t* start;
  std::size_t size;

  /// As its source spells it.
  [[nodiscard]] std::string name() const;
};

/// The writable variables in the symbol tables of the program and of its own shared libraries.
const std::vector<ProgramVariable>& program_variables();

}  // namespace doppel
