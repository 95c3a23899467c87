#include "adler32.hpp"

std::uint32_t adler32(std::uint32_t checksum, std::span<const std::uint8_t> data) {
  constexpr std::uint32_t modulus = 65521;
  if (data.data() == nullptr) return 1;
  std::uint32_t low = (checksum & 0xFFFF) % modulus;
  std::uint32_t high = checksum >> 16;
  for (const std::uint8_t byte : data) {
    low = (low + byte) % modulus;
    high = (high + low) % modulus;
  }
  return high << 16 | low;
}
