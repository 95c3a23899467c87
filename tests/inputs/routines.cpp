#include <array>
#include <cstring>
#include <doppel/doppel.hpp>
#include <span>

namespace inputs {

using namespace doppel;

struct Point {
  std::uint8_t kind;
  float height;
};

struct Node {
  ptr<Node> next;
  std::int16_t small;
  bool flag;
  double ratio;
  std::int64_t wide;
  std::uint32_t usual;
  std::array<std::int8_t, 40> row;
};

std::int32_t locks(std::uint32_t a, std::uint32_t b, std::int16_t c, float d) {
  if (((a * 1103515245U) ^ 0x5A5A1234U) != 0x13572468U) return 0;
  if ((((b >> 3) - a) & 0xFFFFF0U) != 0xABCDE0U) return 1;
  if (c * c != 12345 * 12345) return 2;
  return 2.0 * d + 17.25 == 98765.5 ? 4 : 3;
}

std::int32_t is_archive(std::span<const std::uint8_t> bytes) {
  return bytes.size() == 777 && std::memcmp(bytes.data(), "PACK", 4) == 0 &&
         ((bytes[700] + bytes[701]) & 0xFF) == 0x9B;
}

DOPPEL_ORIGINAL(inputs).file("inputs.exe").stand_in();

DOPPEL_ROUTINE(inputs, domains)
    .at(0x401000, cdecl)
    .port([](Node*, std::int32_t, float, const char*, std::span<const Point>) { return 0; })
    .args("node", "level", "angle", "name", "points")
    .input("level", range(-1000, -900) | one_of(7, 123456))
    .input("points", buffer(2, 300))
    .field(&Point::kind, range(3, 9))
    .field(&Node::small, range(-5, 64))
    .field(&Node::ratio, range(-0.25, 1.5))
    .field(&Node::usual, mostly(range(500, 600)));

DOPPEL_ROUTINE(inputs, huge)
    .at(0x401000, cdecl)
    .port([](std::span<const std::uint8_t>) { return 0; })
    .args("bytes")
    .input("bytes", buffer(0, 16 << 20));

DOPPEL_ROUTINE(inputs, count_up)
    .at(0x401020, cdecl)
    .port([](std::int32_t count, std::int32_t start) {
      return wrapping_add(start, count > 0 ? count : 0);
    })
    .args("count", "start")
    .budget(100'000);

DOPPEL_ROUTINE(inputs, locks).at(0x401080, cdecl).port(locks);

DOPPEL_ROUTINE(inputs, archive)
    .at(0x401140, cdecl)
    .port(is_archive)
    .args("bytes")
    .input("bytes", buffer(0, 4000));

// Only the port has this comparison.
DOPPEL_ROUTINE(inputs, back_door)
    .at(0x401000, cdecl)
    .port([](std::uint32_t a, std::uint32_t b) -> std::int32_t {
      return a * 77 + (b >> 1) == 0x1BADF00D;
    });

DOPPEL_ROUTINE(inputs, load).at(0x4011C0, cdecl).port([](std::uint32_t) { return 0; });

}  // namespace inputs
