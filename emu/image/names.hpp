#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "emu/image/image.hpp"

namespace doppel::emu {

/// Adds the names in a map file (MSVC's or lld-link's /map, or /lldmap) or in a CSV with a header
/// row (Ghidra's or reccmp's). Throws Error if it is neither, or names nothing in the image.
void load_names(Image& image, const std::filesystem::path& path);

/// The address that a hexadecimal number, an export or a loaded name stands for. A name wins over
/// a number without "0x". Throws Error, with a suggestion, if there is none or more than one.
Address resolve(const Image& image, std::string_view text);

/// A linker's symbol as its source spells it: "_tick@4" is "tick" and "?move@Actor@@QAEXH@Z" is
/// "Actor::move". Templates and operators stay as they are.
std::string plain_name(std::string_view symbol);

}  // namespace doppel::emu
