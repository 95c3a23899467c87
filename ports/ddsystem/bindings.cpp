#include <algorithm>
#include <doppel/doppel.hpp>

#include "decompress.hpp"
#include "limits.hpp"
#include "repair.hpp"
#include "script.hpp"

namespace ddsystem {
namespace {

using namespace doppel;

/// The original checks no bounds, so it is only given valid streams, and the room that they fill.
void make_stream(Inputs& inputs) {
  std::vector<std::uint8_t>& packed = inputs.bytes("packed");
  const StreamSize size = repair_stream(packed, limits::plain);
  packed.resize(size.packed);
  inputs.bytes("plain").assign(size.plain, 0xCC);
}

/// Gives the data a true header or, a third of the time, one with a single wrong bit. Two bytes
/// that the routine ignores make the choices.
void make_script(Inputs& inputs) {
  constexpr std::size_t checked_bits = 11 * 8;
  std::vector<std::uint8_t>& data = inputs.bytes("data");
  if (data.size() < 13) return;
  std::copy_n(data[11] % 2 == 0 ? "DDSxHXB" : "DDWuHXB", 8, data.begin());
  for (std::size_t index = 0; index < 3; ++index) {
    data[10 - index] = static_cast<std::uint8_t>(data.size() >> 8 * index);
  }
  if (const std::size_t bit = data[12] ^ 0x80U; bit < checked_bits) {
    data[bit / 8] ^= static_cast<std::uint8_t>(1 << bit % 8);
  }
}

DOPPEL_ORIGINAL(ddsystem).file("ddsystem.exe").stand_in();

// The original ignores its fourth argument, the length of `packed`.
DOPPEL_ROUTINE(ddsystem, decompress)
    .at(0x401000, cdecl)
    .port([](std::span<std::uint8_t> plain, std::span<const std::uint8_t> packed) {
      return static_cast<std::uint32_t>(decompress(plain, packed).value_or(UINT32_MAX));
    })
    .args("plain", "packed")
    .input("plain", buffer(0, limits::plain))
    .input("packed", buffer(0, limits::packed))
    .adjust(make_stream);

DOPPEL_ROUTINE(ddsystem, decrypt)
    .at(0x401200, cdecl)
    .port(decrypt)
    .args("data")
    .input("data", buffer(0, limits::script))
    .budget(3 * limits::script)
    .adjust(make_script);

}  // namespace
}  // namespace ddsystem
