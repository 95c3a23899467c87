#include "declarations.hpp"

using namespace doppel;

namespace mmo {

DOPPEL_ORIGINAL(mmo).listing();

// The table takes arbitrary values, since a real sine's symmetries would hide mistakes.
// clang-format off
DOPPEL_ROUTINE(mmo, angle).at(0x47EB40, cdecl).port(sine).args("angle")
    .global("table", 0x4EF660, quarter_sine);

DOPPEL_ROUTINE(mmo, small_map).at(0x48B7F0, thiscall).port(small_map_at).args("scene", "x", "y")
    .field(&Scene::columns, range(-1, 64))
    .field(&Scene::rows, range(-1, 64));
// clang-format on

// The published code of the step ends at 0x4821B2, so all that the rest of it would use is compared
// there.
void declare_move_step(RoutineBuilder& routine) {
  // Larger sizes would index past the table of small maps, unless their size in points wraps.
  const Domain map_count = range(-1, 64) | one_of(0x100000, 0x1FFFFF, 0x200000, 0x200001, 0x200040,
                                                  INT32_MAX, INT32_MIN, -0x1FFFFF);
  routine.at(0x4820C0, thiscall)
      .args("actor", "step", "angle", "context")
      .global("table", 0x4EF660, quarter_sine)
      .field(&Actor::scene, non_null())
      .field(&Actor::cell, always_null())
      .field(&Actor::methods, always_null())
      .field(&Scene::columns, map_count)
      .field(&Scene::rows, map_count)
      .exit(0x4821B2, "inside",
            {{"x", ebx},
             {"y", ebp},
             {"small_map", eax},
             {"cell_x", slot(0x18)},
             {"cell_y", slot(0x1C)},
             {"actor", esi},
             {"result", slot(0x10)},
             {"height_offset", slot(0x14)},
             {"under_ceiling", slot(0x24)}})
      .unreachable(0x482170, 0x482175, "x is not negative here; cell_split covers this")
      .unreachable(0x48218E, 0x482193, "y is not negative here; cell_split covers this");
}

WayOut leave_move_step(const Actor& actor, const std::optional<Destination>& to) {
  constexpr std::int32_t outside_the_scene = 2;
  constexpr LandingStart start;
  if (!to) return returned(outside_the_scene);
  return leave(0x4821B2, to->x, to->y, to->small_map, to->cell_x, to->cell_y, &actor, 0,
               start.height_offset, start.under_ceiling);
}

DOPPEL_ROUTINE(mmo, move_step)
    .with(declare_move_step)
    .port([](const Actor& actor, std::int32_t step, std::int32_t angle, std::uint32_t) {
      return leave_move_step(actor, plan_step(actor, step, angle));
    });

// By the exit, two arguments have been pushed, so the frame's slots are 8 bytes further up.
void declare_cell_split(RoutineBuilder& routine) {
  routine.at(0x48215A, fragment(0x38, ebx, ebp))
      .args("x", "y")
      .exit(0x4821AD, "split",
            {{"map_x", slot(0)},
             {"map_y", slot(4)},
             {"cell_x", slot(0x20)},
             {"cell_y", slot(0x24)},
             {"x", ebx},
             {"y", ebp}});
}

WayOut leave_cell_split(std::int32_t x, std::int32_t y, GridPosition column, GridPosition row) {
  return leave(0x4821AD, column.map, row.map, column.cell, row.cell, x, y);
}

DOPPEL_ROUTINE(mmo, cell_split).with(declare_cell_split).port([](std::int32_t x, std::int32_t y) {
  return leave_cell_split(x, y, split_coordinate(x), split_coordinate(y));
});

namespace {

const Callee<decltype(find_door)> door{"find_door", 0x48CA20, thiscall, {"scene", "id"}};
const Callee<decltype(find_floor)> floor{"find_floor",
                                         0x491290,
                                         thiscall,
                                         {"map", "cell_x", "cell_y", "z", "climb_limit", "height",
                                          "under_ceiling", "height_offset", "context"}};
const Callee<decltype(enter_small_map)> enter{
    "enter_small_map", indirect, thiscall, {"actor", "map"}};
const Callee<decltype(log_failure)> log{"log_failure",
                                        import_slot(0x4BE000),
                                        cdecl,
                                        {"level", "format", "condition", "line", "function"}};

WayOut collide(Actor& actor, Destination to, LandingStart start, std::int32_t result) {
  const auto [kind, found, offset] = land(actor, to, start);
  switch (kind) {
    case Landing::Kind::blocked: return leave(0x4823A2, offset);
    case Landing::Kind::monster: return leave(0x482330, found, offset, to.x, to.y, actor.at_6f0);
    case Landing::Kind::moved: return leave(0x48241E, found, offset);
    default: return returned(result);
  }
}

}  // namespace

std::int32_t find_door(Scene& scene, std::uint32_t id) { return door(scene, id); }

ptr<Cell> find_floor(ptr<SmallMap> map, std::int32_t cell_x, std::int32_t cell_y, std::int32_t z,
                     std::int32_t climb_limit, std::int32_t height, std::int32_t under_ceiling,
                     std::int32_t& height_offset, std::uint32_t context) {
  return floor(map, cell_x, cell_y, z, climb_limit, height, under_ceiling, height_offset, context);
}

std::int32_t enter_small_map(Actor& actor, ptr<SmallMap> map) { return enter(actor, map); }

void log_failure(std::int32_t level, Address format, Address condition, std::int32_t line,
                 Address function) {
  log(level, format, condition, line, function);
}

DOPPEL_ROUTINE(mmo, collision)
    .at(0x48222C, fragment(0x38, esi, ebx, ebp, slot(0x18), slot(0x1C), slot(0x20), slot(0x14),
                           slot(0x24), slot(0x34), slot(0x10))
                      .return_address_at(0x28))
    .port(collide)
    .args("actor", "to", "start", "result")
    .field(&Actor::methods, non_null())
    .field(&Actor::cell, non_null())
    .field(&Actor::scene, non_null())
    .field(&Actor::move_state, mostly(range(0, 4) | range(0x10, 0x13)))
    .field(&ActorMethods::enter_small_map, points_to("enter_small_map"))
    .field(&Cell::next, chain(1))
    .input("find_floor.result", nullable())
    .input("find_floor.result.next", always_null())
    .stub(door, answers(1))
    .stub(floor, answers(1), updates("height_offset"))
    .stub(enter, answers(1))
    .stub(log)
    .exit(0x4823A2, "blocked", {{"height_offset", slot(0x14)}})
    .exit(0x482330, "monster",
          {{"floor", edi}, {"height_offset", slot(0x14)}, {"x", ebx}, {"y", ebp}, {"at_6f0", eax}})
    .exit(0x48241E, "moved", {{"floor", edi}, {"height_offset", slot(0x14)}});

}  // namespace mmo
