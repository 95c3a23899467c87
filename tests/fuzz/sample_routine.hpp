#pragma once

/// A routine with every kind of input, for tests of saved cases. It is never run. Include this in
/// one file of a program.

#include <doppel/doppel.hpp>

namespace doppel::test {

struct Item {
  std::int16_t x, y;
};

struct Node {
  std::int32_t value;
  ptr<Node> next;
};

struct World {
  unknown<8> head;
  std::array<Item, 12> items;
  std::array<ptr<Item>, 9> slots;
  ptr<Node> list;
  bool paused;
};

DOPPEL_ORIGINAL(sample).file(DOPPEL_BINARY_DIR "/share/doppel/originals/mmo.exe");

DOPPEL_ROUTINE(sample, routine)
    .at(0x47EB40, cdecl)
    .port([](World&, std::int8_t, float, std::uint64_t, const char*,
             std::span<const std::uint8_t>) {})
    .args("world", "level", "speed", "mask", "name", "data")
    .input("level", range(0, 9))
    .input("data", buffer(0, 100))
    .global<std::array<std::int32_t, 16>>("table", 0x4EF660);

}  // namespace doppel::test
