#pragma once

#include <cstdint>

/// The mistakes that can be planted in the port of mmo.planted_step, a bit each.
enum Fault : std::uint32_t {
  x_rounds_down = 1,
  zero_y_is_outside = 2,
  width_is_unsigned = 4,
  y_rounds_down = 8,
  last_row_is_inside = 16,
  y_goes_backwards = 32,
  x_overflows = 64,
  outside_is_seven = 128,
  narrow_cell = 256,
  quadrant_ends_early = 512,
  rows_for_columns = 1024,
};

/// Starts as the number in the environment variable PLANTED.
extern std::uint32_t planted;
