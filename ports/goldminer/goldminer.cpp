#include "goldminer.hpp"

#include <cmath>
#include <span>

namespace goldminer {

Game game;
Sounds sounds;
Swing swing;

namespace {

constexpr std::uint32_t lowest_angle = 180;
constexpr std::uint32_t highest_angle = 360;
constexpr std::uint32_t blast_radius = 200;
constexpr std::uint32_t magnet_reach = 50;
constexpr std::uint32_t item_size = sizeof(Item);

constexpr std::int32_t as_signed(std::uint32_t value) { return static_cast<std::int32_t>(value); }
constexpr std::uint32_t as_unsigned(std::int32_t value) {
  return static_cast<std::uint32_t>(value);
}

double radians(std::int32_t degrees) {
  // The game's pi (0x4051B0) has eight digits; a better one changes results.
  constexpr double pi = 3.1415926;
  return doppel::wrapping_mul(degrees, 2) * pi / 360;
}

// The game's runtime leaves angles from this size on to the x87, which is less accurate there.
constexpr double large_angle = 90112;

double sine(double angle) {
  return std::fabs(angle) < large_angle ? std::sin(angle)
                                        : static_cast<double>(doppel::fsin(angle));
}

double cosine(double angle) {
  return std::fabs(angle) < large_angle ? std::cos(angle)
                                        : static_cast<double>(doppel::fcos(angle));
}

std::int32_t nearest(double value) { return doppel::fisttp(std::round(value)); }

std::uint32_t gap(Point from, Point to) {
  return as_unsigned(
      distance(as_signed(from.x), as_signed(from.y), as_signed(to.x), as_signed(to.y)));
}

std::span<Item> items() { return std::span(game.items).first(game.item_count); }

Item* caught_item() {
  return game.hook.caught == Hook::nothing ? nullptr : &game.items[game.hook.caught / item_size];
}

/// The game loads a sound anew each time that it plays it.
void play(const char* path, Sound& sound) {
  load_sound(path, &sound);
  play_sound(sound, 0);
}

void destroy(Item& item) {
  item.exists = 0;
  play(R"(..\resource\music\boomb.mp3)", sounds.explosion);
  if (item.kind == ItemKind::tnt) explode(item.position.x, item.position.y);
}

void swing_hook(Hook& hook) {
  if (swing == Swing::rising_angle) {
    if (hook.angle < highest_angle - hook.swing_speed) {
      hook.angle += hook.swing_speed;
    } else {
      swing = Swing::falling_angle;
    }
  } else if (hook.angle > lowest_angle + hook.swing_speed) {
    hook.angle -= hook.swing_speed;
  } else {
    swing = Swing::rising_angle;
  }
}

void advance_hook(Hook& hook) {
  const bool is_homeward = hook.travel == Travel::homeward;
  if (!is_homeward) ++game.outward_ticks;
  const std::int32_t length = as_signed(is_homeward ? 0 - hook.speed : hook.speed);

  // A level hook still changes depth (0x402424), or it would never count as home.
  std::int32_t rise = scaled_sine(as_signed(hook.angle), length);
  if (rise == 0) rise = hook.travel == Travel::outward ? -1 : 1;
  hook.position.x -= as_unsigned(rise);
  hook.position.y += as_unsigned(scaled_cosine(as_signed(hook.angle), length));
  if (Item* item = caught_item()) item->position = hook.position;
}

bool touches_hook(const Item& item) {
  const bool is_attracted = game.tools.magnet == Tool::owned && item.kind == ItemKind::gold;
  const std::uint32_t reach = item.radius + (is_attracted ? magnet_reach : 0);
  return item.exists == 1 && gap(game.hook.position, item.position) < reach;
}

void grab(const Item& item) {
  game.hook.caught = static_cast<std::uint32_t>(&item - game.items.data()) * item_size;
  game.hook.speed = game.tools.potion == Tool::owned ? 2 * item.weight : item.weight;
  switch (item.kind) {
    case ItemKind::stone: play(R"(..\resource\music\stone.mp3)", sounds.stone); break;
    case ItemKind::gold: play(R"(..\resource\music\gold.mp3)", sounds.gold); break;
    default: play(R"(..\resource\music\baganddiamond.mp3)", sounds.treasure); break;
  }
}

void arrive_home(Hook& hook) {
  hook.state = HookState::swinging;
  hook.position = game.miner;
  if (Item* item = caught_item()) {
    game.score += item->value;
    item->exists = 0;
    play(R"(..\resource\music\back.mp3)", sounds.home);
  }
}

}  // namespace

std::int32_t distance(std::int32_t x1, std::int32_t y1, std::int32_t x2, std::int32_t y2) {
  const auto square = [](std::int32_t value) { return doppel::wrapping_mul(value, value); };
  const std::int32_t sum = doppel::wrapping_add(square(doppel::wrapping_sub(x1, x2)),
                                                square(doppel::wrapping_sub(y1, y2)));
  return nearest(std::sqrt(sum));
}

std::int32_t scaled_cosine(std::int32_t degrees, std::int32_t length) {
  return nearest(length * cosine(radians(degrees)));
}

std::int32_t scaled_sine(std::int32_t degrees, std::int32_t length) {
  return nearest(length * sine(radians(degrees)));
}

void move_hook() {
  if (game.hook.state == HookState::swinging) {
    swing_hook(game.hook);
  } else {
    advance_hook(game.hook);
  }
}

void catch_item() {
  for (Item& item : items()) {
    if (!touches_hook(item)) continue;
    game.hook.travel = Travel::homeward;
    if (item.kind == ItemKind::tnt) {
      destroy(item);
    } else {
      grab(item);
    }
    return;
  }
}

void explode(std::uint32_t x, std::uint32_t y) {
  for (Item& item : items()) {
    if (item.exists == 1 && gap({x, y}, item.position) < blast_radius) destroy(item);
  }
}

void check_bounds() {
  // The game's two tests for "negative" are off by one from each other (0x402705, 0x402788).
  constexpr std::uint32_t above_miner = 0x80000001;
  constexpr std::uint32_t before_field = 0x80000000;
  Hook& hook = game.hook;
  const auto [x, y] = hook.position;
  if (x > above_miner) {
    arrive_home(hook);
  } else if (x > game.depth || y > before_field || y > game.width) {
    hook.travel = Travel::homeward;
  }
}

}  // namespace goldminer
