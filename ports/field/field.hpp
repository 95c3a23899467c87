#pragma once

/// Walking on a tile map. The original is a stand-in: original/field.asm lists what was chosen.

#include <array>
#include <cstdint>
#include <doppel/guest.hpp>

namespace field {

enum class Direction : std::uint8_t { down, up, left, right };
enum class Obstacle : std::int32_t { none, map_edge, wall, actor };

/// A direction's bit, in the input mask and in a cell of the map.
constexpr std::uint16_t bit(Direction direction) {
  return static_cast<std::uint16_t>(1U << static_cast<std::uint32_t>(direction));
}

struct Tile {
  std::uint16_t x, y;
  bool operator==(const Tile&) const = default;
};

struct Actor {
  /// Neither blocks nor is blocked, even by the map's edge.
  static constexpr std::uint8_t ghost = 1;
  /// Leaves the trail that the party follows.
  static constexpr std::uint8_t leader = 2;

  doppel::unknown<0xE8> head;
  Tile tile;                   ///< The top left of the footprint.
  std::uint8_t width, height;  ///< In tiles, at least 1.
  Direction facing;
  std::uint8_t flags;
};

struct Map {
  static constexpr std::uint16_t max_side = 64;

  std::uint16_t width, height;
  /// Row after row, each of `width` cells. A direction's bit bars entry in that direction.
  std::array<std::uint16_t, max_side * max_side> cells;
};

struct Cast {
  static constexpr std::uint8_t capacity = 8;

  std::uint32_t active_count;
  std::array<std::uint8_t, capacity> active_slots;
  std::array<doppel::ptr<Actor>, capacity> actors;  ///< By slot; may be null.
};

/// The tiles that the leader last left, as a ring whose newest entry is at `cursor`.
struct Trail {
  static constexpr std::uint32_t length = 16;

  std::array<std::uint16_t, length> x, y;
  std::array<Direction, length> direction;
  std::uint32_t cursor;
};

extern Map map;
extern Cast cast;
extern Trail trail;
extern std::uint32_t input_mask;

/// What, if anything, keeps `actor` from taking one step.
Obstacle find_obstacle(const Actor& actor, Direction direction);

/// Turns `actor` as the input asks and moves it one tile if it can. Returns whether it moved.
bool step(Actor& actor);

}  // namespace field
