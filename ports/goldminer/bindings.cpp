#include <doppel/doppel.hpp>

#include "goldminer.hpp"

namespace goldminer {
namespace {

using namespace doppel;

const Callee<void(const char*, Sound*)> load("load_sound", 0x401C30, cdecl, {"path", "sound"});
const Callee<void(Sound, std::int32_t)> play("play_sound", 0x401CA0, cdecl, {"sound", "repeat"});

Domain item_offset_or_nothing() {
  Domain offsets = one_of(Hook::nothing);
  for (std::size_t item = 0; item < Game::max_items; ++item) {
    offsets = offsets | one_of(item * sizeof(Item));
  }
  return offsets;
}

/// The runtime converts floats in one of several ways, by `__isa_available`, which start-up sets
/// from the CPU. The ports follow the one for the file's value.
void plain_x87(RoutineBuilder& routine) { routine.constant(0x40810C, 4); }

/// The maths functions are from a debug build, which calls two checks.
void debug_checks(RoutineBuilder& routine) {
  routine.constant(0x408164, 4)
      .constant(0x409002, 1)
      .library(0x403AF0, "it is __CheckForDebuggerJustMyCode, which acts only under a debugger")
      .library(0x403B30, "it is _RTC_CheckEsp");
}

void state(RoutineBuilder& routine) {
  const Domain flag = mostly(range(0, 1));
  const Domain pixels = mostly(range(0, 700));
  routine.with(plain_x87)
      .global("game", 0x4072E8, game)
      .input("game.tools", flag)
      .field(&Game::depth, pixels)
      .field(&Game::width, pixels)
      .field(&Game::item_count, range(1, Game::max_items))
      .field(&Point::x, pixels)
      .field(&Point::y, pixels)
      .field(&Hook::state, flag)
      .field(&Hook::travel, flag)
      .field(&Hook::swing_speed, mostly(range(0, 10)))
      .field(&Hook::speed, mostly(range(0, 240)))
      .field(&Hook::angle, mostly(range(180, 360)))
      .field(&Hook::caught, item_offset_or_nothing())
      .field(&Item::exists, flag)
      .field(&Item::kind, mostly(range(ItemKind::stone, ItemKind::tnt)))
      .field(&Item::radius, mostly(range(0, 60)));
}

void sound(RoutineBuilder& routine) {
  // The names of the sound files lie among the variables.
  routine.constant(0x4070A8, 0xB3);
  routine.global("sounds", 0x40715B, sounds).stub(load, writes("sound")).stub(play);
}

void trigonometry(RoutineBuilder& routine) {
  routine.with(debug_checks).args("degrees", "length").input("degrees", mostly(range(0, 360)));
}

DOPPEL_ORIGINAL(goldminer)
    .file("GAME.exe")
    .sha256("5ed857c131d8fbb9cbd25ac35493497831de8f77f4337c0aa872a7e309bf0514");

DOPPEL_ROUTINE(goldminer, move_hook)
    .at(0x4023E3, cdecl)
    .port(move_hook)
    .with(state)
    .with(debug_checks)
    .global("swing", 0x407173, swing)
    .input("swing", mostly(range(0, 1)));

DOPPEL_ROUTINE(goldminer, explode)
    .at(0x4024F0, cdecl)
    .port(explode)
    .args("x", "y")
    .input("x", mostly(range(0, 700)))
    .input("y", mostly(range(0, 700)))
    .with(state)
    .with(debug_checks)
    .with(sound);

DOPPEL_ROUTINE(goldminer, is_hit)
    .at(0x402589, cdecl)
    .port(catch_item)
    .with(state)
    .with(debug_checks)
    .with(sound);
DOPPEL_ROUTINE(goldminer, is_out).at(0x4026F9, cdecl).port(check_bounds).with(state).with(sound);

DOPPEL_ROUTINE(goldminer, distance)
    .at(0x403870, cdecl)
    .port(distance)
    .args("x1", "y1", "x2", "y2")
    .with(debug_checks);
DOPPEL_ROUTINE(goldminer, pcos).at(0x403910, cdecl).port(scaled_cosine).with(trigonometry);
DOPPEL_ROUTINE(goldminer, psin).at(0x4039C0, cdecl).port(scaled_sine).with(trigonometry);

}  // namespace

void load_sound(const char* path, Sound* sound) { load(path, sound); }
void play_sound(Sound sound, std::int32_t repeat) { play(sound, repeat); }

}  // namespace goldminer
