#pragma once

#include <cstdint>
#include <optional>

#include "world.hpp"

namespace mmo {

struct Destination {
  std::int32_t x, y;
  std::int32_t cell_x, cell_y;
  doppel::ptr<SmallMap> small_map;
};

/// Where a step of `distance` along `angle` would end; nothing if that is outside the scene.
std::optional<Destination> plan_step(const Actor& actor, std::int32_t distance, std::int32_t angle);

struct Landing {
  enum class Kind : std::uint8_t {
    blocked,
    monster,  ///< There is a floor, but how a monster moves onto it is not known.
    moved,
    refused,  ///< The actor moved, but could not enter the new small map.
  };

  Kind kind;
  doppel::ptr<Cell> floor;
  std::int32_t height_offset;
};

/// What the caller has worked out before `land` takes over.
struct LandingStart {
  std::int32_t height_offset = 0;
  std::int32_t under_ceiling = 0;  ///< Used where no door is above the actor.
  std::uint32_t context = 0;       ///< Passed on to `find_floor`.
};

/// Looks for a floor at `to`, and moves a player onto it.
Landing land(Actor& actor, const Destination& to, LandingStart start = {});

// The rest of the game. Their code is not published, so the names are guesses.
std::int32_t find_door(Scene& scene, std::uint32_t id);
doppel::ptr<Cell> find_floor(doppel::ptr<SmallMap> map, std::int32_t cell_x, std::int32_t cell_y,
                             std::int32_t z, std::int32_t climb_limit, std::int32_t height,
                             std::int32_t under_ceiling, std::int32_t& height_offset,
                             std::uint32_t context);
std::int32_t enter_small_map(Actor& actor, doppel::ptr<SmallMap> map);
void log_failure(std::int32_t level, doppel::Address format, doppel::Address condition,
                 std::int32_t line, doppel::Address function);

}  // namespace mmo
