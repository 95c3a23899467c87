#include "emu/analysis/image_text.hpp"

namespace doppel::emu {
namespace {

bool is_ascii_text(std::uint8_t byte) {
  return (byte >= ' ' && byte <= '~') || byte == '\t' || byte == '\n' || byte == '\r';
}

}  // namespace

std::optional<std::string> string_at(const Image& image, Address address) {
  constexpr std::size_t length_limit = 4096;
  if (image.section_at(address) == nullptr) return {};
  const auto bytes = image.from(address);
  const std::size_t width = bytes.size() > 3 && bytes[1] == 0 && bytes[3] == 0 ? 2 : 1;
  std::string text;
  bool ascii = true;
  for (std::size_t at = 0; at + width <= bytes.size() && text.size() < length_limit; at += width) {
    if (width == 2 && bytes[at + 1] != 0) return {};
    if (bytes[at] == 0) break;
    if (!is_ascii_text(bytes[at]) && (bytes[at] < 0x80 || bytes[at] == 0xFF)) return {};
    ascii = ascii && bytes[at] < 0x80;
    text += static_cast<char>(bytes[at]);
  }
  // Short runs of other bytes are more often numbers, and three letters are often an address.
  const bool pointer =
      text.size() == 3 && image.section_at(Address{image.dword_at(address).value_or(0)}) != nullptr;
  const bool in_code = image.is_code(address);
  if (text.size() < (ascii && !in_code ? 2U : 5U) || (in_code && !ascii) || (pointer && width == 1))
    return {};
  return text;
}

}  // namespace doppel::emu
