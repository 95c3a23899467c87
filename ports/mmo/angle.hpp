#pragma once

#include <array>
#include <cstdint>

namespace mmo {

inline constexpr std::int32_t quarter_turn = 64;
inline constexpr std::int32_t full_turn = 4 * quarter_turn;
/// What `sine` gives for 1.
inline constexpr std::int32_t sine_unit = 4096;

/// The first quadrant. The game's own values are not known: these are round(4096 sin(i pi / 128)).
extern std::array<std::int32_t, quarter_turn + 1> quarter_sine;

/// Any angle will do, negative ones too.
std::int32_t sine(std::int32_t angle);
std::int32_t cosine(std::int32_t angle);

}  // namespace mmo
