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

}  // namespace doppel
