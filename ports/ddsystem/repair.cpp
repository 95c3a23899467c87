#include "repair.hpp"

#include <algorithm>
#include <array>

#include "token.hpp"

namespace ddsystem {
namespace {

using TokenBytes = std::array<std::uint8_t, Token::max_size>;

/// Brings a match's distance down to at most `limit`, in the same form.
void shorten_distance(TokenBytes& bytes, std::size_t limit) {
  const std::size_t field = (read_token(bytes).distance - 1) % limit;
  if (bytes[0] < 0x40) {
    bytes[0] = static_cast<std::uint8_t>((bytes[0] & 0xE3) | field << 2);
    return;
  }
  if (bytes[0] >= 0x60) bytes[0] = static_cast<std::uint8_t>((bytes[0] & 0xE0) | field >> 8);
  bytes[1] = static_cast<std::uint8_t>(field);
}

/// Makes a token shorter, in the same form while it can. Returns false if it cannot be shorter.
bool shorten_length(TokenBytes& bytes) {
  const Token token = read_token(bytes);
  const std::size_t first = token.distance == 0 ? 1 : 3;  // Where a length of its own starts.
  for (std::size_t index = first; index < token.size; ++index) {
    if (bytes[index] != 0) {
      // Whole bytes go first, so that random lengths mostly become small ones.
      bytes[index] = index + 1 < token.size ? 0 : bytes[index] / 2;
      return true;
    }
  }
  if (bytes[0] == 0) return false;
  bytes[0] = token.distance == 0 ? bytes[0] / 2 : 0;
  return true;
}

}  // namespace

StreamSize repair_stream(std::span<std::uint8_t> bytes, std::size_t max_plain) {
  StreamSize size;
  while (size.packed < bytes.size() && size.plain < max_plain) {
    const std::span<std::uint8_t> rest = bytes.subspan(size.packed);
    TokenBytes head{};
    std::copy_n(rest.begin(), std::min(rest.size(), head.size()), head.begin());
    if (size.plain == 0) head[0] &= 0x1F;  // There is nothing to match yet.

    Token token = read_token(head);
    const auto packed_size = [&] {
      return std::size_t{token.size} + (token.distance == 0 ? token.length : 0);
    };
    while (packed_size() > rest.size() || token.length > max_plain - size.plain) {
      if (!shorten_length(head)) return size;
      token = read_token(head);
    }
    if (token.distance > size.plain) shorten_distance(head, size.plain);
    std::copy_n(head.begin(), token.size, rest.begin());
    size.packed += packed_size();
    size.plain += token.length;
  }
  return size;
}

}  // namespace ddsystem
