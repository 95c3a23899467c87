#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "ports/ddsystem/archive/archive.hpp"

namespace ddsystem {

/// The file name of each entry. Unpacks them all, so a damaged one is found here.
std::vector<std::string> name_files(std::span<const Entry> entries);

enum class Existing : std::uint8_t { refuse, replace };

/// Writes each entry, decompressed and decrypted, into `folder`. Nothing is written if an entry is
/// damaged or a name is refused. A link in `folder` is never followed: replacing it removes it.
void extract(std::span<const Entry> entries, const std::filesystem::path& folder,
             Existing existing);

}  // namespace ddsystem
