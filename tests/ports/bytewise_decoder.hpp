#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace ddsystem {

/// The plainest safe decoder, to hold the fast one against: it shares no code with it, and checks
/// and copies one byte at a time. Returns the packed bytes used, or nothing for a malformed stream.
inline std::optional<std::size_t> decompress_bytewise(std::span<std::uint8_t> plain,
                                                      std::span<const std::uint8_t> packed) {
  std::size_t in = 0;
  std::size_t out = 0;
  const auto next = [&](std::size_t count = 1) {
    std::uint32_t value = 0;
    for (; count > 0; --count, ++in) value = value << 8 | (in < packed.size() ? packed[in] : 0U);
    return value;
  };
  while (out < plain.size()) {
    const std::uint32_t control = next();
    std::uint32_t length = 0;
    std::uint32_t distance = 0;
    if (control < 0x1D) {
      length = control + 1;
    } else if (control < 0x20) {
      length = control == 0x1D ? next() + 30 : control == 0x1E ? next(2) + 286 : next(4);
    } else if (control < 0x40) {
      length = control % 4 + 3;
      distance = control / 4 % 8 + 1;
    } else if (control < 0x60) {
      length = control % 32 + 7;
      distance = next() + 1;
    } else {
      distance = control % 32 * 256 + next() + 1;
      if (control >= 0x80) {
        length = control / 32 % 4 + 3;
      } else {
        const std::uint32_t code = next();
        length = code == 0xFF ? next(4) + 3 : code == 0xFE ? next(2) + 261 : code + 7;
      }
    }
    if (in > packed.size() || distance > out) return std::nullopt;
    for (; length > 0; --length, ++out) {
      if (out == plain.size() || (distance == 0 && in == packed.size())) return std::nullopt;
      plain[out] = distance == 0 ? packed[in++] : plain[out - distance];
    }
  }
  return in;
}

}  // namespace ddsystem
