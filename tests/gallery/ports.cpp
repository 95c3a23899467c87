// A faulty port and a right one for each function of gallery.asm. Every domain is the default.

#include <cmath>
#include <cstdlib>
#include <doppel/doppel.hpp>
#include <numbers>

namespace gallery {

using namespace doppel;

std::int32_t seed;

const Callee<std::uint8_t()> random_byte("random", 0x401800, cdecl);
const Callee<void(std::int32_t, std::int32_t)> spawn("spawn", 0x401810, cdecl, {"x", "y"});
const Callee<void(std::int32_t)> play_sound("play_sound", 0x401820, cdecl, {"sound"});
const Callee<void(std::int32_t)> set_pan("set_pan", 0x401830, cdecl, {"pan"});

constexpr std::int32_t multiplier = 0x015A4E35;
constexpr std::int32_t fanfare = 7;

std::int32_t damage(std::int32_t base, std::int32_t weapon) {
  return wrapping_add(base, weapon == 1 ? 10 : weapon == 2 ? 25 : 0);
}

namespace faulty {

struct Guest {
  std::uint16_t id;
  std::int16_t x;
};

std::int32_t tile_of(std::int32_t position) { return position / 1024; }

std::int32_t column_of(const Guest& guest) { return guest.x >> 5; }

std::int32_t turn(std::int32_t direction, std::int32_t turns) {
  return wrapping_add(direction, turns) % 4;
}

std::int32_t roll(std::int32_t sides) {
  if (sides <= 0) return 0;
  seed = wrapping_add(wrapping_mul(seed, multiplier), 1);
  return static_cast<std::int32_t>(std::abs(std::int64_t{seed}) >> 16) % sides;
}

// fisttp() is a cast that is defined for every value, so only the rounding is wrong here.
std::int32_t snap_by_cast(float position) { return fisttp(position); }

std::int32_t snap_by_round(float position) { return fisttp(std::round(position)); }

std::int32_t blocks_across(float scale, std::uint16_t width) {
  return fistp(scale * static_cast<float>(width) / 16, Rounding::up);
}

float radians(float degrees) {
  return static_cast<float>(double{degrees} * std::numbers::pi_v<float> / 180);
}

// What Clang makes of `spawn(random_byte(), random_byte())`. GCC starts with the last argument.
void scatter() {
  const std::int32_t x = random_byte();
  spawn(x, random_byte());
}

std::int32_t add_score(std::int32_t score, std::int32_t points, std::int32_t /*lives*/) {
  return wrapping_add(score, wrapping_mul(points, 10));
}

void pan_to(std::uint16_t balance) { set_pan(balance); }

}  // namespace faulty

namespace right {

struct Guest {
  std::uint16_t id;
  std::uint16_t x;
};

std::int32_t tile_of(std::int32_t position) { return position >> 10; }

std::int32_t column_of(const Guest& guest) { return guest.x >> 5; }

std::int32_t turn(std::int32_t direction, std::int32_t turns) {
  return wrapping_add(direction, turns) & 3;
}

std::int32_t roll(std::int32_t sides) {
  if (sides <= 0) return 0;
  seed = wrapping_add(wrapping_mul(seed, multiplier), 1);
  return (wrapping_abs(seed) >> 16) % sides;
}

std::int32_t snap(float position) { return fistp(position); }

std::int32_t blocks_across(float scale, std::uint16_t width) {
  return fistp(double{scale} * width / 16, Rounding::up);
}

float radians(float degrees) { return static_cast<float>(degrees * std::numbers::pi / 180); }

void scatter() {
  const std::int32_t y = random_byte();
  const std::int32_t x = random_byte();
  spawn(x, y);
}

std::int32_t add_score(std::int32_t score, std::int32_t points, std::int32_t lives) {
  const std::int32_t total = wrapping_add(score, wrapping_mul(points, 10));
  if (total == 1'000'000 && lives == 9) play_sound(fanfare);
  return total;
}

void pan_to(std::int16_t balance) { set_pan(balance); }

}  // namespace right

DOPPEL_ORIGINAL(faulty).file("gallery.exe").stand_in();
DOPPEL_ORIGINAL(right).file("gallery.exe").stand_in();

// Binds both ports of one function in the same way.
// NOLINTBEGIN(bugprone-macro-parentheses): `rest` goes on with a chain of calls.
#define GALLERY_PAIR(name, address, faulty_port, right_port, rest)                \
  DOPPEL_ROUTINE(faulty, name).at(address, cdecl).port(faulty::faulty_port) rest; \
  DOPPEL_ROUTINE(right, name).at(address, cdecl).port(right::right_port) rest
// NOLINTEND(bugprone-macro-parentheses)

GALLERY_PAIR(shift, 0x401000, tile_of, tile_of, .args("position"));
GALLERY_PAIR(unsigned_field, 0x401040, column_of, column_of, .args("guest"));
GALLERY_PAIR(mask, 0x401080, turn, turn, .args("direction", "turns"));
GALLERY_PAIR(abs_of_seed, 0x4010C0, roll, roll, .args("sides").global("seed", 0x403000, seed));
GALLERY_PAIR(cast, 0x401100, snap_by_cast, snap, .args("position"));
GALLERY_PAIR(ties, 0x401100, snap_by_round, snap, .args("position"));
GALLERY_PAIR(precision, 0x401140, blocks_across, blocks_across, .args("scale", "width"));
GALLERY_PAIR(constant, 0x4011C0, radians, radians, .args("degrees"));
GALLERY_PAIR(call_order, 0x401240, scatter, scatter, .stub(random_byte).stub(spawn));
GALLERY_PAIR(dropped_call, 0x401280, add_score, add_score,
             .args("score", "points", "lives").stub(play_sound));
GALLERY_PAIR(extension, 0x4012C0, pan_to, pan_to, .args("balance").stub(set_pan));

// No port can match garbage, so here the fix is in the binding.
DOPPEL_ROUTINE(faulty, uninitialised).at(0x401200, cdecl).port(damage).args("base", "weapon");
DOPPEL_ROUTINE(right, uninitialised)
    .at(0x401200, cdecl)
    .port(damage)
    .args("base", "weapon")
    .differs("the original leaves the bonus of other weapons unset; the port gives none",
             [](const Inputs& in) { return in.get("weapon") != 1 && in.get("weapon") != 2; });

}  // namespace gallery
