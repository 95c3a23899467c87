#include "runtime.hpp"

#include <cstring>
#include <doppel/guest.hpp>

namespace msvc {

std::int64_t multiply(std::int64_t left, std::int64_t right) {
  return doppel::wrapping_mul(left, right);
}

std::int64_t divide(std::int64_t dividend, std::int64_t divisor) {
  return divisor == -1 ? doppel::wrapping_neg(dividend) : dividend / divisor;
}

std::int64_t remainder(std::int64_t dividend, std::int64_t divisor) {
  return divisor == -1 ? 0 : dividend % divisor;
}

Division divide_unsigned(std::uint64_t dividend, std::uint64_t divisor) {
  return {dividend / divisor, dividend % divisor};
}

std::uint32_t string_length(const char* text) {
  return static_cast<std::uint32_t>(std::strlen(text));
}

std::int32_t compare_strings(const char* left, const char* right) {
  const std::int32_t order = std::strcmp(left, right);
  return order < 0 ? -1 : order > 0 ? 1 : 0;
}

void* copy_memory(void* target, const void* source, std::uint32_t size) {
  return std::memmove(target, source, size);
}

void* fill_memory(void* target, std::int32_t value, std::uint32_t size) {
  return std::memset(target, value, size);
}

std::uint32_t adler32(std::uint32_t checksum, std::span<const std::uint8_t> data) {
  constexpr std::uint32_t modulus = 65521;
  if (data.data() == nullptr) return 1;
  std::uint32_t low = (checksum & 0xFFFF) % modulus;
  std::uint32_t high = checksum >> 16;
  // For a single byte the original subtracts the modulus just once (0x4047F5), which shows when
  // the checksum that it is given was not reduced.
  if (data.size() != 1) high %= modulus;
  for (const std::uint8_t byte : data) {
    low = (low + byte) % modulus;
    high += low;
    if (high >= modulus) high -= modulus;
  }
  return high << 16 | low;
}

std::uint32_t gf2_matrix_times(const std::array<std::uint32_t, 32>& matrix, std::uint32_t vector) {
  std::uint32_t sum = 0;
  for (std::uint32_t row = 0; row < matrix.size(); ++row) {
    if ((vector >> row & 1) != 0) sum ^= matrix[row];
  }
  return sum;
}

}  // namespace msvc
