#include <doppel/doppel.hpp>

#include "field.hpp"

namespace field {
namespace {

using namespace doppel;

void world(RoutineBuilder& routine) {
  const Domain coordinate = mostly(range(0, Map::max_side) | one_of(0xFFFF));
  const Domain side = range(1, 8) | one_of(Map::max_side, 128, 255);
  routine.global("map", 0x58D7CC, map)
      .global("cast", 0x590000, cast)
      .field(&Map::width, range(0, Map::max_side))
      .field(&Map::height, range(0, Map::max_side))
      .field(&Tile::x, coordinate)
      .field(&Tile::y, coordinate)
      .field(&Actor::width, side)
      .field(&Actor::height, side)
      .field(&Cast::active_count, range(0, Cast::capacity))
      .field(&Cast::active_slots, range(0, Cast::capacity - 1))
      .field(&Cast::actors, may_alias("actor") | nullable())
      .forbid(0x427730, "the RNG");
}

DOPPEL_ORIGINAL(field).file("field.exe").stand_in();

DOPPEL_ROUTINE(field, collision)
    .at(0x4319F8, cdecl)
    .port(find_obstacle)
    .args("actor", "direction")
    .with(world)
    .input("direction", range(Direction::down, Direction::right));

DOPPEL_ROUTINE(field, step)
    .at(0x43022D, cdecl)
    .port(step)
    .with(world)
    .global("trail", 0x590100, trail)
    .global("input_mask", 0x590200, input_mask);

}  // namespace
}  // namespace field
