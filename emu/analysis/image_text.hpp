#pragma once

#include <optional>
#include <string>

#include "emu/image/image.hpp"

namespace doppel::emu {

/// The terminated string at an address: bytes in any code page, or ASCII stored as UTF-16.
std::optional<std::string> string_at(const Image& image, Address address);

}  // namespace doppel::emu
