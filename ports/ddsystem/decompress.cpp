#include "decompress.hpp"

#include <array>
#include <cstring>

#include "token.hpp"

namespace ddsystem {
namespace {

/// Tokens are copied in whole blocks. What that writes past a token's end is overwritten by the
/// tokens that follow.
constexpr std::size_t block = 64;
/// Of the forms whose length is in one byte.
constexpr std::size_t longest_common = 5 * block;

/// What a control byte says, laid out so that a common token is decoded without a branch.
struct Form {
  std::uint16_t length;        ///< Over `longest_common` for the forms that are not common.
  std::uint16_t distance;      ///< 0 for a literal.
  std::uint16_t length_mask;   ///< Of the next two bytes, one of which may add to the length.
  std::uint8_t distance_mask;  ///< Of the next byte, which adds to the distance.
  std::uint8_t size;
};

constexpr std::array<Form, 256> forms = [] {
  std::array<Form, 256> table{};
  for (std::uint32_t control = 0; control < table.size(); ++control) {
    const auto [size, length, distance] =
        read_token(std::array{static_cast<std::uint8_t>(control)});
    const bool is_literal = distance == 0;
    table[control] = {
        static_cast<std::uint16_t>(is_literal && size > 2 ? 2 * longest_common : length),
        static_cast<std::uint16_t>(distance),
        static_cast<std::uint16_t>(size > 2                 ? 0xFF00
                                   : is_literal && size > 1 ? 0xFF
                                                            : 0),
        static_cast<std::uint8_t>(!is_literal && size > 1 ? 0xFF : 0),
        static_cast<std::uint8_t>(size)};
  }
  return table;
}();

class Decoder {
 public:
  Decoder(std::span<std::uint8_t> plain, std::span<const std::uint8_t> packed)
      : plain_(plain), packed_(packed) {}

  std::expected<std::size_t, StreamError> run() {
    while (out_ < plain_.size()) {
      if (copy_common_token()) continue;
      if (const auto copied = copy_any_token(); !copied) return std::unexpected(copied.error());
    }
    return in_;
  }

 private:
  /// Declines near the end of either buffer, and for a token that is rare or malformed.
  bool copy_common_token() {
    if (packed_.size() - in_ < longest_common + 2 || plain_.size() - out_ < longest_common)
      return false;
    const std::uint8_t* const bytes = packed_.data() + in_;
    const Form form = forms[bytes[0]];
    const std::size_t extra = (bytes[1] | std::size_t{bytes[2]} << 8) & form.length_mask;
    const std::size_t length = form.length + (extra & 0xFF) + (extra >> 8);
    const std::size_t distance = std::size_t{form.distance} + (bytes[1] & form.distance_mask);
    // A third byte of 0xFE or 0xFF is no length, but announces a longer one.
    if (length > longest_common || extra >= 0xFE00 || distance > out_) return false;

    std::uint8_t* const out = plain_.data() + out_;
    const std::array<const std::uint8_t*, 2> sources{out - distance, bytes + form.size};
    const std::uint8_t* const from = sources[distance == 0 ? 1 : 0];
    // A literal's distance of 0 wraps, and so does not count as an overlap.
    if (distance - 1 >= length - 1) {
      std::size_t done = 0;
      do {
        std::array<std::uint8_t, block> held;
        std::memcpy(held.data(), from + done, block);
        std::memcpy(out + done, held.data(), block);
      } while ((done += block) < length);
    } else if (length <= 6) {
      for (std::size_t at = 0; at < 6; ++at) out[at] = from[at];
    } else {
      repeat(out, distance, length);
    }
    in_ += form.size + (distance == 0 ? length : 0);
    out_ += length;
    return true;
  }

  std::expected<void, StreamError> copy_any_token() {
    const std::span<const std::uint8_t> rest = packed_.subspan(in_);
    const auto [size, length, distance] = read_token(rest);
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
  std::size_t in_ = 0;
  std::size_t out_ = 0;
};

}  // namespace

std::expected<std::size_t, StreamError> decompress(std::span<std::uint8_t> plain,
                                                   std::span<const std::uint8_t> packed) {
  return Decoder(plain, packed).run();
}

}  // namespace ddsystem
