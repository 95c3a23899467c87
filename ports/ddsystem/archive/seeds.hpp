#pragma once

#include <filesystem>
#include <span>

#include "ports/ddsystem/archive/archive.hpp"

namespace ddsystem {

/// Saves each packed entry as a case of ddsystem.decompress, and each script as one of
/// ddsystem.decrypt, in those routines' folders of `corpus`. Leaves out what is larger than the
/// bindings allow. Returns the number saved.
std::size_t write_seeds(std::span<const Entry> entries, const std::filesystem::path& corpus);

}  // namespace ddsystem
