#include "world.hpp"

#include <cstddef>

namespace mmo {

static_assert(offsetof(Actor, scene) == 0x48 && offsetof(Actor, climbs) == 0x1E0);

doppel::ptr<SmallMap> small_map_at(const Scene& scene, std::int32_t x, std::int32_t y) {
  if (x < 0 || x >= scene.columns || y < 0 || y >= scene.rows) return nullptr;
  const std::int32_t index = x * most_maps_per_side + y;
  return scene.small_maps[static_cast<std::size_t>(index)];
}

GridPosition split_coordinate(std::int32_t point) {
  const std::int32_t cell = point / points_per_cell;
  return {.map = cell / cells_per_map, .cell = cell % cells_per_map};
}

}  // namespace mmo
