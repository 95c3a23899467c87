// Ports with one mistake each, bound to the mmo original. None has a corpus or a named case.

#include <csignal>
#include <cstdlib>
#include <stdexcept>

#include "ports/mmo/declarations.hpp"

using namespace doppel;
using namespace mmo;

namespace {

enum class Mistake : std::uint8_t { shift, edge, stray_write };

template <Mistake Made>
WayOut step_with(Actor& actor, std::int32_t step, std::int32_t angle, std::uint32_t) {
  const auto advance = [step](std::int32_t from, std::int32_t direction) {
    const std::int32_t product = wrapping_mul(direction, step);
    return wrapping_add(from, Made == Mistake::shift ? product >> 12 : product / 4096);
  };
  const auto within = [](std::int32_t point, std::int32_t maps) {
    const std::int32_t size = wrapping_shl(maps, 11);
    return point >= 0 && (Made == Mistake::edge ? point <= size : point < size);
  };
  const std::int32_t x = advance(actor.x, cosine(angle));
  const std::int32_t y = advance(actor.y, sine(angle));
  if (!within(x, actor.scene->columns) || !within(y, actor.scene->rows))
    return leave_move_step(actor, {});
  if (Made == Mistake::stray_write) actor.at_d4.bytes[9] = {};
  return leave_move_step(actor, Destination{x, y, x / 32 % 64, y / 32 % 64,
                                            small_map_at(*actor.scene, x / 2048, y / 2048)});
}

/// The post's function with `int` for its BYTE. The mask is unsigned, so it is never below zero,
/// and a negative angle keeps its sign bit.
std::int32_t widened_sine(std::int32_t angle) {
  const auto step = static_cast<std::int32_t>(static_cast<std::uint32_t>(angle) & 0x800000FF);
  const auto entry = [](std::int32_t index) {
    return quarter_sine.data()[static_cast<std::uint32_t>(index) * 4 / 4];
  };
  if (step <= 0x40) return step < 0 && (step & 0xFF) > 0x40 ? 0 : entry(step);
  if (step <= 0x80) return entry(0x80 - step);
  return wrapping_neg(entry(step <= 0xC0 ? step - 0x80 : 0x100 - step));
}

void declare_angle(RoutineBuilder& routine) {
  routine.at(0x47EB40, cdecl).args("angle").global("table", 0x4EF660, quarter_sine);
}

/// Right, except that it does `Fail` for one angle in 256.
template <void (*Fail)()>
std::int32_t failing_sine(std::int32_t angle) {
  if ((angle & 0xFF) == 0x41) Fail();
  return sine(angle);
}

volatile std::int32_t one = 1;

void crash() { *ptr<volatile std::int32_t>(Address{0x10}) = 1; }
void hang() {
  while (one != 0) one = 1;
}
void overflow() { one = one + INT32_MAX; }
void recurse() {
  if (one != 0) recurse();
  one = 1;
}
void throws() { throw std::runtime_error("no table"); }
void exits() { std::exit(0); }
void dies() { std::raise(SIGKILL); }

}  // namespace

DOPPEL_ORIGINAL(wrong).file("mmo.exe").listing();
DOPPEL_ROUTINE(wrong, shift).with(declare_move_step).port(step_with<Mistake::shift>);
DOPPEL_ROUTINE(wrong, edge).with(declare_move_step).port(step_with<Mistake::edge>);
DOPPEL_ROUTINE(wrong, stray_write).with(declare_move_step).port(step_with<Mistake::stray_write>);
DOPPEL_ROUTINE(wrong, widened).with(declare_angle).port(widened_sine);
DOPPEL_ROUTINE(wrong, mask).with(declare_cell_split).port([](std::int32_t x, std::int32_t y) {
  return leave_cell_split(x, y, {x / 32 / 64, x / 32 & 63}, {y / 32 / 64, y / 32 & 63});
});

DOPPEL_ORIGINAL(broken).file("mmo.exe").listing();
DOPPEL_ROUTINE(broken, crash).with(declare_angle).port(failing_sine<crash>);
DOPPEL_ROUTINE(broken, hang).with(declare_angle).port(failing_sine<hang>);
DOPPEL_ROUTINE(broken, overflow).with(declare_angle).port(failing_sine<overflow>);
DOPPEL_ROUTINE(broken, recursion).with(declare_angle).port(failing_sine<recurse>);
DOPPEL_ROUTINE(broken, throws).with(declare_angle).port(failing_sine<throws>);
DOPPEL_ROUTINE(broken, exits).with(declare_angle).port(failing_sine<exits>);
DOPPEL_ROUTINE(broken, dies).with(declare_angle).port(failing_sine<dies>);
