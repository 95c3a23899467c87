#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "emu/image/image.hpp"

namespace doppel::emu {

struct NamedOffset {
  std::uint32_t offset = 0;      ///< From the image's base.
  std::string name;              ///< For people. Empty where the tool made one up from the address.
  std::string symbol;            ///< As the file has it.
  bool is_of_full_list = false;  ///< Its file lists static variables too.
};

/// The rows of a map or CSV file; of several for one address, the one to show comes first. `file`
/// is for messages. Throws Error if the text is in no known format, or cannot be meant for `image`.
std::vector<NamedOffset> parse_names(std::string_view text, std::string_view file,
                                     const Image& image);

/// "0x401000", "00401000" or "401000h".
std::optional<std::uint32_t> parse_hex(std::string_view text);

}  // namespace doppel::emu
