#include "script.hpp"

#include <cstring>

namespace ddsystem {

bool is_script(std::span<const std::uint8_t> data) {
  const auto is_signed = [&](const char* text) { return std::memcmp(data.data(), text, 8) == 0; };
  return data.size() >= script_header_size && (is_signed("DDSxHXB") || is_signed("DDWuHXB"));
}

bool decrypt(std::span<std::uint8_t> data) {
  if (!is_script(data)) return false;
  const auto length = static_cast<std::uint32_t>(data[8] << 16 | data[9] << 8 | data[10]);
  if (length != data.size()) return false;

  const std::uint32_t key = (((length << 5) ^ 0xA5) * (length + 0x6F349)) ^ 0x34A9B129;
  for (std::size_t index = script_header_size; index < length; ++index) {
    data[index] ^= static_cast<std::uint8_t>(key >> (index % 4 * 8));
  }
  return true;
}

}  // namespace ddsystem
