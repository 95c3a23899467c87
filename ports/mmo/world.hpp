#pragma once

/// The world is a grid of small maps. A small map has 64 by 64 cells, and a cell 32 by 32 points.

#include <array>
#include <cstdint>

#include "doppel/guest.hpp"

namespace mmo {

inline constexpr std::int32_t points_per_cell = 32;
inline constexpr std::int32_t cells_per_map = 64;
inline constexpr std::int32_t points_per_map = points_per_cell * cells_per_map;
inline constexpr std::int32_t most_maps_per_side = 64;

struct SmallMap;

struct Scene {
  doppel::unknown<0x178> head;
  std::int32_t columns, rows;
  std::array<doppel::ptr<SmallMap>, most_maps_per_side * most_maps_per_side> small_maps;
};

/// One floor of a cell. Heights are in units of 64 points.
struct Cell {
  doppel::unknown<2> head;
  std::uint16_t flags;
  std::uint16_t bottom, top;
  doppel::ptr<Cell> next;
  std::uint16_t id;
  doppel::unknown<2> tail;
};

struct ActorMethods {
  doppel::unknown<8> head;
  doppel::Address enter_small_map;
};

struct Actor {
  doppel::ptr<ActorMethods> methods;
  std::uint32_t id;
  std::int32_t x, y, z;
  doppel::unknown<4> at_14;
  std::int32_t cell_x, cell_y;
  doppel::unknown<0xC> at_20;
  std::int32_t height;
  doppel::unknown<0x10> at_30;
  doppel::ptr<Cell> cell;
  doppel::ptr<SmallMap> small_map;
  doppel::ptr<Scene> scene;
  doppel::unknown<0x84> at_4c;
  std::int32_t move_state;
  doppel::unknown<0x10C> at_d4;
  std::int32_t climbs;
  doppel::unknown<0x50C> at_1e4;
  std::uint32_t at_6f0;  ///< The first thing that a landing monster loads (0x48232A).

  [[nodiscard]] bool is_monster() const { return id >> 28 != 0; }
};

/// Null outside the scene.
doppel::ptr<SmallMap> small_map_at(const Scene& scene, std::int32_t x, std::int32_t y);

/// A coordinate as a small map and a cell in it. Both round toward zero, so -33 is cell -1 of map
/// 0.
struct GridPosition {
  std::int32_t map, cell;
};

GridPosition split_coordinate(std::int32_t point);

}  // namespace mmo
