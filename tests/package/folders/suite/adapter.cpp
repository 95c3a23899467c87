#include "adler32.hpp"

extern "C" std::uint32_t adler32_in_c(std::uint32_t, const std::uint8_t*, std::uint32_t);

std::uint32_t adler32(std::uint32_t checksum, std::span<const std::uint8_t> data) {
  return adler32_in_c(checksum, data.data(), static_cast<std::uint32_t>(data.size()));
}
