#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "emu/image/demangle.hpp"
#include "emu/image/image.hpp"

namespace doppel::emu {

/// Adds the names in a map file (MSVC's or lld-link's /map, /lldmap, or GNU ld's) or in a CSV with
/// a header row (Ghidra's or reccmp's). Throws Error if it is neither, is of another build, or
/// names nothing in the image. From then on, `write_file` refuses to overwrite the file.
void load_names(Image& image, const std::filesystem::path& path);

/// The address that a hexadecimal number, an export or a loaded name stands for. An export wins
/// over other names, and a name over a number without "0x". Throws Error, with a suggestion, if
/// there is none or more than one.
Address resolve(const Image& image, std::string_view text);

}  // namespace doppel::emu
