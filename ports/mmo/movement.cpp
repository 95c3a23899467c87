#include "movement.hpp"

#include "angle.hpp"

namespace mmo {
namespace {

using doppel::wrapping_add;
using doppel::wrapping_mul;

constexpr std::int32_t points_per_height_unit = 64;
constexpr std::uint16_t door_flag = 1;

enum MoveState : std::int32_t {
  standing = 1,
  jogging = 2,
  running = 3,
  state_11 = 0x11,
  state_12 = 0x12
};

/// The product wraps (0x4820EC), and the division rounds toward zero (0x4820EF).
std::int32_t advance(std::int32_t from, std::int32_t direction, std::int32_t distance) {
  return wrapping_add(from, wrapping_mul(direction, distance) / sine_unit);
}

/// The size in points wraps for an absurd number of maps (0x482130).
bool within(std::int32_t point, std::int32_t maps) {
  return point >= 0 && point < wrapping_mul(maps, points_per_map);
}

std::int32_t climb_limit(const Actor& actor) {
  const std::int32_t state = actor.move_state;
  const bool moving =
      state == jogging || state == running || state == state_11 || state == state_12;
  return actor.climbs != 0 && actor.is_monster() && moving ? 0x3FFFFFFF : 0x100;
}

std::int32_t is_under_ceiling(const Actor& actor, std::int32_t otherwise) {
  const doppel::ptr<Cell> above = actor.cell->next;
  if (!above || (above->flags & door_flag) == 0 || find_door(*actor.scene, above->id) == 0)
    return otherwise;
  return above->bottom * points_per_height_unit < wrapping_add(actor.z, actor.height) ? 1 : 0;
}

}  // namespace

std::optional<Destination> plan_step(const Actor& actor, std::int32_t distance,
                                     std::int32_t angle) {
  const std::int32_t x = advance(actor.x, cosine(angle), distance);
  const std::int32_t y = advance(actor.y, sine(angle), distance);
  const Scene& scene = *actor.scene;
  if (!within(x, scene.columns) || !within(y, scene.rows)) return {};
  const GridPosition column = split_coordinate(x);
  const GridPosition row = split_coordinate(y);
  return Destination{x, y, column.cell, row.cell, small_map_at(scene, column.map, row.map)};
}

Landing land(Actor& actor, const Destination& to, LandingStart start) {
  const std::int32_t limit = climb_limit(actor);
  const std::int32_t under_ceiling = is_under_ceiling(actor, start.under_ceiling);
  std::int32_t offset = start.height_offset;
  const doppel::ptr<Cell> floor = find_floor(to.small_map, to.cell_x, to.cell_y, actor.z, limit,
                                             actor.height, under_ceiling, offset, start.context);
  if (!floor) return {Landing::Kind::blocked, floor, offset};

  // On foot, an actor follows a small drop instead of falling.
  constexpr std::int32_t largest_drop = 0x2FF;
  const bool on_foot = actor.move_state >= standing && actor.move_state <= running;
  if (offset > 0 && offset <= largest_drop && on_foot) offset = 0;
  if (actor.is_monster()) return {Landing::Kind::monster, floor, offset};

  actor.x = to.x;
  actor.y = to.y;
  actor.z = wrapping_add(floor->top * points_per_height_unit, offset);
  actor.cell_x = to.cell_x;
  actor.cell_y = to.cell_y;
  if (to.small_map == actor.small_map || enter_small_map(actor, to.small_map) != 0) {
    return {Landing::Kind::moved, floor, offset};
  }
  // The strings are not published, only their addresses (0x4823F1).
  log_failure(7, 0x4BE418, 0x4BE4AC, 0x1F53, 0x4D896C);
  return {Landing::Kind::refused, floor, offset};
}

}  // namespace mmo
