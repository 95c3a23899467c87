#include "angle.hpp"

#include <cmath>
#include <numbers>

#include "doppel/guest.hpp"

namespace mmo {

std::array<std::int32_t, quarter_turn + 1> quarter_sine = [] {
  std::array<std::int32_t, quarter_turn + 1> table{};
  for (std::uint32_t step = 0; step < table.size(); ++step) {
    table[step] = doppel::fistp(sine_unit * std::sin(step * 2 * std::numbers::pi / full_turn));
  }
  return table;
}();

std::int32_t sine(std::int32_t angle) {
  constexpr std::uint32_t half_turn = full_turn / 2;
  const std::uint32_t step = static_cast<std::uint32_t>(angle) % full_turn;
  // Half a turn exactly still counts as the first half (0x47EB6B).
  const bool second_half = step > half_turn;
  const std::uint32_t in_half = second_half ? step - half_turn : step;
  const std::int32_t value = quarter_sine[in_half > quarter_turn ? half_turn - in_half : in_half];
  return second_half ? doppel::wrapping_neg(value) : value;
}

std::int32_t cosine(std::int32_t angle) { return sine(doppel::wrapping_sub(quarter_turn, angle)); }

}  // namespace mmo
