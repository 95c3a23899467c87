#pragma once

#include <array>
#include <cstdint>

#include "emu/cpu/machine.hpp"
#include "emu/support/format.hpp"

namespace doppel {

/// The floating-point modes that a run leaves changed, in a form that is the same for emulated and
/// native code; 0 if there are none. `fesetround` sets the x87 and SSE alike, so a mode that both
/// have counts as changed if either has changed it.
inline std::uint32_t changed_float_modes(emu::FloatModes before, emu::FloatModes after) {
  if (before == after) return 0;
  struct Field {
    std::uint32_t shift, mask;
  };
  // Rounding, precision, masked exceptions, flush to zero, denormals are zero.
  constexpr std::array<std::array<Field, 2>, 5> modes{{{{{10, 3}, {13, 3}}},
                                                       {{{8, 3}, {0, 0}}},
                                                       {{{0, 0x3F}, {7, 0x3F}}},
                                                       {{{0, 0}, {15, 1}}},
                                                       {{{0, 0}, {6, 1}}}}};
  std::uint32_t changed = 0;
  for (const auto& [x87, sse] : modes) {
    const auto value = [](std::uint32_t word, Field field) {
      return word >> field.shift & field.mask;
    };
    changed <<= std::bit_width(x87.mask | sse.mask) + 1;
    if (value(before.x87, x87) != value(after.x87, x87)) {
      changed |= value(after.x87, x87) + 1;
    } else if (value(before.sse, sse) != value(after.sse, sse)) {
      changed |= value(after.sse, sse) + 1;
    }
  }
  return changed;
}

inline std::string describe_float_modes(std::uint32_t changed) {
  constexpr std::array roundings{"to nearest", "down", "up", "toward zero"};
  constexpr std::array precisions{"24", "reserved", "53", "64"};
  std::string text;
  const auto add = [&](const std::string& part) { text += text.empty() ? part : ", " + part; };
  if (const std::uint32_t mode = changed >> 14 & 7)
    add(fmt::format("rounds {}", roundings[mode - 1]));
  if (const std::uint32_t mode = changed >> 11 & 7)
    add(fmt::format("has {} bits of precision", precisions[mode - 1]));
  if (const std::uint32_t mode = changed >> 4 & 0x7F)
    add(fmt::format("masks the exceptions 0x{:02X}", mode - 1));
  if ((changed & 0xF) != 0) add("treats denormals otherwise");
  return text.empty() ? "unchanged" : text;
}

}  // namespace doppel
