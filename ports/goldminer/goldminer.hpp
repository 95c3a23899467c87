#pragma once

/// The hook of Gold Miner. The game's x points down from the miner and its y points across.

#include <array>
#include <cstdint>
#include <doppel/guest.hpp>

namespace goldminer {

/// The game orders coordinates as unsigned numbers, so "negative" means "very large".
struct Point {
  std::uint32_t x, y;
};

enum class ItemKind : std::uint32_t { stone, gold, diamond, bag, tnt };

struct Item {
  std::uint32_t exists;  ///< Only exactly 1 counts.
  ItemKind kind;
  Point position;
  std::uint32_t radius;
  std::uint32_t weight;  ///< The speed at which it is pulled in.
  std::uint32_t value;
};

enum class HookState : std::uint32_t { swinging, travelling };
enum class Travel : std::uint32_t { outward, homeward };
enum class Swing : std::uint32_t { rising_angle, falling_angle };

struct Hook {
  static constexpr std::uint32_t nothing = 0xFFFFFFFF;

  HookState state;
  Travel travel;
  std::uint32_t swing_speed, speed;
  std::uint32_t angle;  ///< In degrees, from 180 to 360.
  Point position;
  std::uint32_t caught;  ///< The item's byte offset in `Game::items`, or `nothing`.
};

enum class Tool : std::uint32_t { owned, for_sale };

struct Tools {
  Tool stone_book, firecracker, potion, clover, magnet, motor;
};

struct Game {
  static constexpr std::uint32_t max_items = 50;

  std::uint32_t depth, width;
  std::uint32_t time_left, goal, score, round;
  Point miner;
  Hook hook;
  std::array<Item, max_items> items;
  std::uint32_t item_count;  ///< From 1: with none, the original runs off the array.
  Tools tools;
  doppel::unknown<28> shop;
  std::uint32_t outward_ticks;
};

using Sound = std::int32_t;

struct Sounds {
  Sound gold, stone, treasure, home;
  doppel::unknown<4> other;
  Sound explosion;
};

extern Game game;
extern Sounds sounds;
extern Swing swing;

/// The platform layer defines these two.
void load_sound(const char* path, Sound* sound);
void play_sound(Sound sound, std::int32_t repeat);

/// Rounded. The sum of squares wraps; if it turns negative the result is INT32_MIN.
std::int32_t distance(std::int32_t x1, std::int32_t y1, std::int32_t x2, std::int32_t y2);
/// `length` times the cosine or sine, rounded. INT32_MIN if that does not fit.
std::int32_t scaled_cosine(std::int32_t degrees, std::int32_t length);
std::int32_t scaled_sine(std::int32_t degrees, std::int32_t length);

/// One tick of the hook: a swing, or a move along its line with whatever it has caught.
void move_hook();
/// Catches or sets off the first item that the hook touches.
void catch_item();
/// Removes the items near a point. TNT among them explodes in turn.
void explode(std::uint32_t x, std::uint32_t y);
/// Scores a hook that is home, and turns back one that has left the field.
void check_bounds();

}  // namespace goldminer
