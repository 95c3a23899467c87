// The DDP decompressor as a game would build it, without instrumentation, against a decoder that
// checks nothing and copies a byte at a time. The build renames the port's namespace.

#include "emu/support/format.hpp"
#include "harness/support/random.hpp"
#include "measure.hpp"
#include "ports/ddsystem/decompress.hpp"

namespace doppel::bench {
namespace {

/// The tokens that the stream below is made of.
void decode_bytewise(std::uint8_t* out, const std::uint8_t* end, const std::uint8_t* in) {
  while (out < end) {
    const std::uint32_t control = *in++;
    std::uint32_t length = (control >> 5 & 3) + 3;
    std::uint32_t distance = 0;
    if (control < 0x20) {
      length = control == 0x1D ? *in++ + 30U : control + 1;
    } else if (control < 0x40) {
      length = (control & 3) + 3;
      distance = (control >> 2 & 7) + 1;
    } else if (control < 0x60) {
      length = (control & 31) + 7;
      distance = *in++ + 1U;
    } else {
      distance = (control & 31) * 256 + *in++ + 1;
      if (control < 0x80) length = *in++ + 7U;
    }
    const std::uint8_t* from = distance == 0 ? std::exchange(in, in + length) : out - distance;
#pragma clang loop vectorize(disable) unroll(disable)
    for (; length > 0; --length) *out++ = *from++;
  }
}

/// Random tokens of the six common forms, equally often, that give at least `size` bytes.
std::vector<std::uint8_t> make_stream(std::size_t& size) {
  Random random(1);
  std::vector<std::uint8_t> stream;
  const auto put = [&](std::uint64_t byte) { stream.push_back(static_cast<std::uint8_t>(byte)); };
  std::size_t made = 0;
  while (made < size) {
    const std::uint64_t form = made < 8192 ? 1 : random.below(6);
    const std::uint64_t bits = random.below(32);
    const std::uint64_t extra = random.below(64);
    constexpr std::array<std::uint64_t, 6> controls{0, 0x1D, 0x20, 0x40, 0x60, 0x80};
    const std::array<std::uint64_t, 6> lengths{bits % 29 + 1, extra + 30, bits % 4 + 3,
                                               bits + 7,      extra + 7,  extra % 4 + 3};
    const std::array<std::uint64_t, 6> fields{bits % 29, 0,    bits,
                                              bits,      bits, extra % 4 * 32 + bits};
    put(controls[form] + fields[form]);
    if (form >= 3) put(random.next());
    if (form == 1 || form == 4) put(extra);
    for (std::uint64_t count = 0; form < 2 && count < lengths[form]; ++count) put(random.next());
    made += lengths[form];
  }
  size = made;
  return stream;
}

}  // namespace

Row measure_decoder() {
  std::size_t size = 4 << 20;
  const std::vector<std::uint8_t> stream = make_stream(size);
  std::vector<std::uint8_t> ours(size);
  std::vector<std::uint8_t> theirs(size);
  double port = 1e9;
  double bytewise = 1e9;
  for (std::int32_t round = 0; round < 9; ++round) {
    port = std::min(port, seconds_of([&] {
                      if (!ddsystem::decompress(ours, stream)) fail("the stream is malformed");
                    }));
    bytewise = std::min(bytewise, seconds_of([&] {
                          decode_bytewise(theirs.data(), theirs.data() + size, stream.data());
                        }));
  }
  if (ours != theirs) fail("the two decoders disagree");
  const double megabytes = static_cast<double>(size) / 1e6;
  return {"the DDP decompressor port", "MB/s", megabytes / port, "byte at a time",
          megabytes / bytewise};
}

}  // namespace doppel::bench
