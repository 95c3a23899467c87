#pragma once

/// Functions that Microsoft's compiler put into t32.exe and wininst-9.0.exe: its own helpers, parts
/// of its C runtime, and two functions of zlib.

#include <array>
#include <cstdint>
#include <span>

namespace msvc {

/// `_allmul`. Wraps.
std::int64_t multiply(std::int64_t left, std::int64_t right);

/// `_alldiv` and `_allrem`. `divisor` is not 0. INT64_MIN / -1 wraps, and leaves no remainder.
std::int64_t divide(std::int64_t dividend, std::int64_t divisor);
std::int64_t remainder(std::int64_t dividend, std::int64_t divisor);

struct Division {
  std::uint64_t quotient, remainder;
};

/// `_aulldvrm`. `divisor` is not 0.
Division divide_unsigned(std::uint64_t dividend, std::uint64_t divisor);

/// `strlen`.
std::uint32_t string_length(const char* text);

/// `strcmp`: exactly -1, 0 or 1.
std::int32_t compare_strings(const char* left, const char* right);

/// `memcpy`, which in this runtime allows overlap. Returns `target`.
void* copy_memory(void* target, const void* source, std::uint32_t size);

/// `memset`. Returns `target`.
void* fill_memory(void* target, std::int32_t value, std::uint32_t size);

/// Continues an Adler-32 checksum. Null data asks for the starting value.
std::uint32_t adler32(std::uint32_t checksum, std::span<const std::uint8_t> data);

/// The product of a 32 by 32 matrix of bits and a vector, modulo 2.
std::uint32_t gf2_matrix_times(const std::array<std::uint32_t, 32>& matrix, std::uint32_t vector);

}  // namespace msvc
