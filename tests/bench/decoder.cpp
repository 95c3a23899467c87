// The DDP decompressor as a game would build it, without instrumentation, against a decoder that
// checks nothing and copies a byte at a time. The build renames the port's namespace.

#include <unordered_map>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "harness/support/random.hpp"
#include "measure.hpp"
#include "ports/ddsystem/decompress.hpp"

namespace doppel::bench {
namespace {

/// The tokens that the streams below are made of.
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
#ifdef __clang__
#pragma clang loop vectorize(disable) unroll(disable)
#endif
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

/// Packs `plain` greedily, with the last place at which each three bytes were seen.
std::vector<std::uint8_t> pack(std::string_view plain) {
  std::vector<std::uint8_t> stream;
  const auto put = [&](auto... bytes) {
    (stream.push_back(static_cast<std::uint8_t>(bytes)), ...);
  };
  std::unordered_map<std::string_view, std::size_t> seen;
  std::size_t done = 0;
  for (std::size_t at = 0; at <= plain.size(); ++at) {
    const std::size_t distance = at - std::exchange(seen[plain.substr(at, 3)], at);
    std::size_t length = 0;
    while (distance - 1 < 8192 && length < 260 && at + length < plain.size() &&
           plain[at + length] == plain[at + length - distance]) {
      ++length;
    }
    if (at > done && (length >= 3 || at - done == 285 || at == plain.size())) {
      at - done < 30 ? put(at - done - 1) : put(0x1D, at - done - 30);
      stream.append_range(plain.substr(done, at - done));
      done = at;
    }
    if (length < 3) continue;
    const std::size_t back = distance - 1;
    if (length <= 6) {
      back < 8 ? put(0x20 + back * 4 + length - 3)
               : put(0x80 + (length - 3) * 32 + back / 256, back);
    } else {
      back < 256 && length <= 38 ? put(0x40 + length - 7, back)
                                 : put(0x60 + back / 256, back, length - 7);
    }
    at = (done += length) - 1;
  }
  return stream;
}

Row time_decoders(const char* name, const std::vector<std::uint8_t>& stream, std::size_t size) {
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
  return {fmt::format("the DDP port, {}", name), "MB/s", megabytes / port, "byte at a time",
          megabytes / bytewise};
}

}  // namespace

Rows measure_decoder() {
  std::size_t size = 4 << 20;
  const std::vector<std::uint8_t> tokens = make_stream(size);
  const std::string program = read_file(DOPPEL_SAMPLES "/wininst-14.0.exe", 1 << 20);
  return {time_decoders("random tokens", tokens, size),
          time_decoders("a packed EXE", pack(program), program.size())};
}

}  // namespace doppel::bench
