#include <stdint.h>

uint32_t adler32_in_c(uint32_t adler, const uint8_t* bytes, uint32_t size) {
  constexpr uint32_t modulus = 65521;
  if (bytes == nullptr) return 1;
  uint32_t low = (adler & 0xFFFF) % modulus;
  uint32_t high = adler >> 16;
  for (uint32_t at = 0; at < size; ++at) {
    low = (low + bytes[at]) % modulus;
    high = (high + low) % modulus;
  }
  return high << 16 | low;
}
