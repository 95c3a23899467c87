#pragma once

#include <cstdlib>
#include <filesystem>

namespace doppel {

/// Where files go that belong in no source tree: $XDG_CACHE_HOME/doppel, or ~/.cache/doppel.
inline std::filesystem::path cache_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  if (cache != nullptr && *cache != '\0') return std::filesystem::path(cache) / "doppel";
  return std::filesystem::path(home != nullptr ? home : ".") / ".cache/doppel";
}

}  // namespace doppel
