/// Feeds the DDSystem decompressor any bytes, most of them malformed, and compares it with a
/// decoder that copies one byte at a time. The first two bytes are the size of the output.

#include <cstdlib>
#include <vector>

#include "ports/ddsystem/decompress.hpp"
#include "tests/ports/bytewise_decoder.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 2) return 0;
  const std::span<const std::uint8_t> packed(data + 2, size - 2);
  std::vector<std::uint8_t> plain(data[0] | std::size_t{data[1]} << 8);
  std::vector<std::uint8_t> expected(plain.size());

  const auto used = ddsystem::decompress(plain, packed);
  const auto expected_used = ddsystem::decompress_bytewise(expected, packed);
  if (used.has_value() != expected_used.has_value()) std::abort();
  if (used && (*used != *expected_used || plain != expected)) std::abort();
  return 0;
}
