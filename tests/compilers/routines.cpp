// Ports of an original that returns 0, whatever it is given.

#include <array>
#include <doppel/doppel.hpp>

using namespace doppel;

namespace {

struct SmallMap {
  std::int16_t cells[3];
};
template <class T>
struct Boxed {
  T value;
};

/// One byte at each level leads on, through a table and with no comparison. So nothing but the
/// port's edges shows that a case has come nearer.
using Level = std::int32_t (*)(std::uint64_t);

std::int32_t dead_end(std::uint64_t) { return 0; }

template <std::uint32_t Depth>
std::int32_t descend(std::uint64_t path) {
  if constexpr (Depth == 6) {
    return 1;
  } else {
    static constexpr auto exits = [] {
      std::array<Level, 256> table{};
      table.fill(dead_end);
      table[(Depth * 89 + 157) % 256] = descend<Depth + 1>;
      return table;
    }();
    return exits[path % 256](path / 256);
  }
}

}  // namespace

DOPPEL_ROUTINE(inputs, maze).at(0x401000, cdecl).port(descend<0>).args("path");

DOPPEL_ROUTINE(inputs, names).at(0x401000, cdecl).port([] {
  struct LocalPoint {
    std::int32_t x;
  };
  return [](const SmallMap&, const Boxed<SmallMap>&, const LocalPoint&) { return 0; };
}());

DOPPEL_ROUTINE(inputs, wide_cast).at(0x401000, cdecl).port([](float value) {
  const volatile auto whole = static_cast<std::int32_t>(value);
  return whole & 0;
});
