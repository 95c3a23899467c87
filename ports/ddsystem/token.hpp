#pragma once

/// The tokens of a compressed stream. docs/ports.md has the table of forms.

#include <cstddef>
#include <cstdint>
#include <span>

namespace ddsystem {

struct Token {
  static constexpr std::size_t max_size = 7;

  std::uint32_t size;      ///< In the stream, without a literal's bytes.
  std::uint32_t length;    ///< In the output.
  std::uint32_t distance;  ///< 0 for a literal.
};

/// The token that `bytes` start with, as if zeros followed them.
constexpr Token read_token(std::span<const std::uint8_t> bytes) {
  const auto byte = [&](std::size_t at) -> std::uint32_t {
    return at < bytes.size() ? bytes[at] : 0;
  };
  const auto word = [&](std::size_t at) { return byte(at) << 8 | byte(at + 1); };
  const auto dword = [&](std::size_t at) { return word(at) << 16 | word(at + 2); };

  const std::uint32_t control = byte(0);
  const std::uint32_t far = (word(0) & 0x1FFF) + 1;
  if (control >= 0x80) return {2, (control >> 5 & 3) + 3, far};
  if (control < 0x1D) return {1, control + 1, 0};
  if (control >= 0x60) {
    if (byte(2) < 0xFE) return {3, byte(2) + 7, far};
    return byte(2) == 0xFE ? Token{5, word(3) + 261, far} : Token{7, dword(3) + 3, far};
  }
  if (control >= 0x40) return {2, (control & 31) + 7, byte(1) + 1};
  if (control >= 0x20) return {1, (control & 3) + 3, (control >> 2 & 7) + 1};
  if (control == 0x1D) return {2, byte(1) + 30, 0};
  return control == 0x1E ? Token{3, word(1) + 286, 0} : Token{5, dword(1), 0};
}

}  // namespace ddsystem
