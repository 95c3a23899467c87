#include <doppel/doppel.hpp>

#include "field.hpp"

namespace field {
namespace {

using namespace doppel;

/// Actors that are spread over a map seldom touch. When an unused flag of the walker is set, they
/// are made small and put into one corner.
void crowd(Inputs& inputs) {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    for (std::uint32_t slot = 0; slot <= Cast::capacity; ++slot) {
      const std::string actor =
          slot == Cast::capacity ? "actor" : "cast.actors[" + std::to_string(slot) + "]";
      for (const char* part : {".tile.x", ".tile.y", ".width", ".height"}) {
        all.push_back(actor + part);
      }
    }
    return all;
  }();
  if ((inputs.get<std::uint8_t>("actor.flags") & 4) == 0) return;
  for (std::size_t first = 0; first < names.size(); first += 4) {
    for (const std::string& name : std::span(names).subspan(first, 2)) {
      inputs.set<std::uint16_t>(name, inputs.get<std::uint16_t>(name) % 6);
    }
    for (const std::string& name : std::span(names).subspan(first + 2, 2)) {
      inputs.set(name, static_cast<std::uint8_t>((inputs.get<std::uint8_t>(name) - 1) % 3 + 1));
    }
  }
}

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
      .adjust(crowd)
      .forbid(0x427730, "the RNG");
}

DOPPEL_ORIGINAL(field).file("field.exe").stand_in();

DOPPEL_ROUTINE(field, collision)
    .at(0x4319F8, cdecl)
    // The original indexes with all 32 bits of the direction.
    .port([](const Actor& actor, std::int32_t direction) {
      return find_obstacle(actor, static_cast<Direction>(direction));
    })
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
