#include "field.hpp"

#include <optional>

namespace field {

Map map;
Cast cast;
Trail trail;
std::uint32_t input_mask;

namespace {

/// `right` and `bottom` lie just outside. Unlike tiles, they do not wrap.
struct Area {
  std::uint32_t left, top, right, bottom;

  [[nodiscard]] bool overlaps(const Area& other) const {
    return left < other.right && other.left < right && top < other.bottom && other.top < bottom;
  }
};

Area footprint(const Actor& actor, Tile at) {
  return {at.x, at.y, std::uint32_t{at.x} + actor.width, std::uint32_t{at.y} + actor.height};
}

/// Wraps at 16 bits: left of 0 is 65535.
Tile neighbour(Tile tile, Direction direction) {
  switch (direction) {
    case Direction::down: ++tile.y; break;
    case Direction::up: --tile.y; break;
    case Direction::left: --tile.x; break;
    case Direction::right: ++tile.x; break;
  }
  return tile;
}

/// The row or column of `area` that a step in `direction` enters.
Area leading_edge(Area area, Direction direction) {
  switch (direction) {
    case Direction::down: area.top = area.bottom - 1; break;
    case Direction::up: area.bottom = area.top + 1; break;
    case Direction::left: area.right = area.left + 1; break;
    case Direction::right: area.left = area.right - 1; break;
  }
  return area;
}

bool is_barred(const Area& area, Direction direction) {
  for (std::uint32_t y = area.top; y < area.bottom; ++y) {
    for (std::uint32_t x = area.left; x < area.right; ++x) {
      if ((map.cells[y * map.width + x] & bit(direction)) != 0) return true;
    }
  }
  return false;
}

bool is_occupied(const Area& area, const Actor& walker) {
  for (std::uint32_t index = 0; index < cast.active_count; ++index) {
    const Actor* other = cast.actors[cast.active_slots[index]].get();
    if (other == nullptr || other == &walker || (other->flags & Actor::ghost) != 0) continue;
    if (area.overlaps(footprint(*other, other->tile))) return true;
  }
  return false;
}

std::optional<Direction> held_direction() {
  for (Direction direction : {Direction::down, Direction::up, Direction::left, Direction::right}) {
    if ((input_mask & bit(direction)) != 0) return direction;
  }
  return std::nullopt;
}

void extend_trail(Tile tile, Direction direction) {
  trail.cursor = (trail.cursor + 1) % Trail::length;
  trail.x[trail.cursor] = tile.x;
  trail.y[trail.cursor] = tile.y;
  trail.direction[trail.cursor] = direction;
}

}  // namespace

Obstacle find_obstacle(const Actor& actor, Direction direction) {
  const Area target = footprint(actor, neighbour(actor.tile, direction));
  if (target.right > map.width || target.bottom > map.height) return Obstacle::map_edge;
  if (is_barred(leading_edge(target, direction), direction)) return Obstacle::wall;
  return is_occupied(target, actor) ? Obstacle::actor : Obstacle::none;
}

bool step(Actor& actor) {
  const std::optional<Direction> direction = held_direction();
  if (!direction) return false;
  actor.facing = *direction;
  const bool is_ghost = (actor.flags & Actor::ghost) != 0;
  if (!is_ghost && find_obstacle(actor, *direction) != Obstacle::none) return false;
  if ((actor.flags & Actor::leader) != 0) extend_trail(actor.tile, *direction);
  actor.tile = neighbour(actor.tile, *direction);
  return true;
}

}  // namespace field
