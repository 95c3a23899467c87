#include "decompress.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "token.hpp"

namespace ddsystem {
namespace {

/// A short token is copied as one block of this size, or as three. What that writes past the
/// token's end is overwritten by the tokens that follow.
constexpr std::size_t block = 32;
constexpr std::size_t longest_short = 3 * block;

/// What a control byte says, laid out so that a short token is decoded without a branch. Every
/// longer form comes out with a length over `longest_short`.
struct Form {
  std::uint8_t advance;  ///< The token's size in the stream, with a literal's bytes.
  std::uint8_t length;
  std::uint8_t length_mask;    ///< Of the third byte, which adds to the length.
  std::uint8_t distance_mask;  ///< Of the second byte, which adds to the distance.
  std::uint32_t distance;
};

constexpr std::array<Form, 256> forms = [] {
  std::array<Form, 256> table{};
  const auto narrow = [](std::uint32_t value) { return static_cast<std::uint8_t>(value); };
  for (std::uint32_t control = 0; control < table.size(); ++control) {
    const auto [size, length, distance] = read_token(std::array{narrow(control)});
    if (distance == 0) {
      table[control] = {.advance = narrow(size + length),
                        .length = narrow(size > 1 ? 255 : length)};
    } else {
      table[control] = {narrow(size), narrow(length), narrow(size > 2 ? 0xFF : 0),
                        narrow(size > 1 ? 0xFF : 0), distance};
    }
  }
  return table;
}();

class Decoder {
 public:
  Decoder(std::span<std::uint8_t> plain, std::span<const std::uint8_t> packed, bool clamps)
      : plain_(plain), packed_(packed), clamps_(clamps) {}

  std::expected<std::size_t, StreamError> run() {
    while (out_ < plain_.size()) {
      if (copy_short_token()) continue;
      if (const auto copied = copy_any_token(); !copied) return std::unexpected(copied.error());
    }
    return in_;
  }

 private:
  /// Declines near the end of either buffer, and for a token that is long, malformed or overlaps
  /// its own output.
  bool copy_short_token() {
    if (packed_.size() - in_ <= longest_short || plain_.size() - out_ < longest_short) return false;
    const std::uint8_t* const bytes = packed_.data() + in_;
    const Form form = forms[bytes[0]];
    const std::size_t length = std::size_t{form.length} + (bytes[2] & form.length_mask);
    const std::size_t distance = std::size_t{form.distance} + (bytes[1] & form.distance_mask);
    // A literal's distance of 0 wraps, and so passes the test for overlap.
    if (length > longest_short || distance > out_ || distance - 1 < length - 1) return false;

    std::uint8_t* const out = plain_.data() + out_;
    const std::array<const std::uint8_t*, 2> sources{out - distance, bytes + 1};
    const std::uint8_t* const from = sources[distance == 0 ? 1 : 0];
    std::memmove(out, from, block);
    if (length > block) std::memmove(out + block, from + block, 2 * block);
    in_ += form.advance;
    out_ += length;
    return true;
  }

  std::expected<void, StreamError> copy_any_token() {
    const std::span<const std::uint8_t> rest = packed_.subspan(in_);
    const auto [size, claimed, distance] = read_token(rest);
    const std::size_t length =
        clamps_ ? std::min<std::size_t>(claimed, plain_.size() - out_) : claimed;
    const std::size_t advance = std::size_t{size} + (distance == 0 ? length : 0);
    if (size > rest.size()) return std::unexpected(StreamError::truncated);
    if (length > plain_.size() - out_) return std::unexpected(StreamError::overflow);
    if (advance > rest.size()) return std::unexpected(StreamError::truncated);
    if (distance > out_) return std::unexpected(StreamError::bad_distance);

    if (distance == 0) {
      std::memcpy(plain_.data() + out_, rest.data() + size, length);
    } else {
      repeat(plain_.data() + out_, distance, length);
    }
    in_ += advance;
    out_ += length;
    return {};
  }

  /// A match that overlaps itself doubles with each round.
  static void repeat(std::uint8_t* out, std::size_t distance, std::size_t length) {
    const std::uint8_t* const from = out - distance;
    for (; length > distance; distance *= 2) {
      std::memcpy(out, from, distance);
      out += distance;
      length -= distance;
    }
    std::memcpy(out, from, length);
  }

  std::span<std::uint8_t> plain_;
  std::span<const std::uint8_t> packed_;
  bool clamps_;
  std::size_t in_ = 0;
  std::size_t out_ = 0;
};

}  // namespace

std::expected<std::size_t, StreamError> decompress(std::span<std::uint8_t> plain,
                                                   std::span<const std::uint8_t> packed) {
  return Decoder(plain, packed, false).run();
}

std::expected<std::size_t, StreamError> decompress_clamping(std::span<std::uint8_t> plain,
                                                            std::span<const std::uint8_t> packed) {
  return Decoder(plain, packed, true).run();
}

}  // namespace ddsystem
