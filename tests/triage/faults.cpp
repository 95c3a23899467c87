#include "faults.hpp"

#include <cstdlib>

#include "ports/mmo/declarations.hpp"

std::uint32_t planted = [] {
  const char* number = std::getenv("PLANTED");
  return number == nullptr ? 0 : static_cast<std::uint32_t>(std::strtoul(number, nullptr, 0));
}();

namespace mmo {
namespace {

using namespace doppel;

bool has(Fault fault) { return (planted & fault) != 0; }

std::int32_t planted_sine(std::int32_t angle) {
  const bool half_turn = (angle & (full_turn - 1)) == full_turn / 2;
  return half_turn && has(quadrant_ends_early) ? wrapping_neg(sine(angle)) : sine(angle);
}

std::int32_t scaled(std::int32_t angle, std::int32_t distance, Fault rounds_down) {
  const std::int32_t product = wrapping_mul(planted_sine(angle), distance);
  return has(rounds_down) ? product >> 12 : product / sine_unit;
}

WayOut planted_step(const Actor& actor, std::int32_t step, std::int32_t angle, std::uint32_t) {
  const Scene& scene = *actor.scene;
  const std::int32_t across = scaled(wrapping_sub(quarter_turn, angle), step, x_rounds_down);
  const std::int32_t down = scaled(angle, step, y_rounds_down);
  const std::int32_t x = has(x_overflows) ? actor.x + across : wrapping_add(actor.x, across);
  const std::int32_t y = wrapping_add(actor.y, has(y_goes_backwards) ? -down : down);
  const std::int32_t width =
      wrapping_mul(has(rows_for_columns) ? scene.rows : scene.columns, points_per_map);
  const std::int32_t height = wrapping_mul(scene.rows, points_per_map);
  const bool too_far = has(width_is_unsigned)
                           ? static_cast<std::uint32_t>(x) >= static_cast<std::uint32_t>(width)
                           : x >= width;
  if (x < 0 || y < (has(zero_y_is_outside) ? 1 : 0) || too_far ||
      (has(last_row_is_inside) ? y > height : y >= height)) {
    return returned(has(outside_is_seven) ? 7 : 2);
  }
  const GridPosition column = split_coordinate(x);
  const GridPosition row = split_coordinate(y);
  return leave_move_step(actor, Destination{x, y, has(narrow_cell) ? column.cell % 16 : column.cell,
                                            row.cell, small_map_at(scene, column.map, row.map)});
}

DOPPEL_ROUTINE(mmo, planted_step).with(declare_move_step).port(planted_step);

}  // namespace
}  // namespace mmo
