#pragma once

#include <optional>
#include <string>

#include "emu/image/image.hpp"

namespace doppel::emu {

/// The name of the function that holds an instruction. Files of names give no sizes and leave
/// functions out, so the nearest name before it counts only if that function's code reaches it.
std::optional<std::string> enclosing_name(const Image& image, Address instruction);

}  // namespace doppel::emu
