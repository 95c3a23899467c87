#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace ddsystem {

inline constexpr std::size_t script_header_size = 16;

/// Whether `data` starts with a script's header.
bool is_script(std::span<const std::uint8_t> data);

/// Decrypts a script in place; doing it again encrypts. Returns false, and changes nothing, unless
/// `data` is a script whose header gives its true length.
bool decrypt(std::span<std::uint8_t> data);

}  // namespace ddsystem
