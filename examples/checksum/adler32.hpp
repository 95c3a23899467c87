#pragma once

#include <cstdint>
#include <span>

/// Continues the Adler-32 `checksum` over `data`. With null data, gives the checksum to start from.
std::uint32_t adler32(std::uint32_t checksum, std::span<const std::uint8_t> data);
