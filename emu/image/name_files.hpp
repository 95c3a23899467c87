#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "doppel/guest/address.hpp"

namespace doppel::emu {

struct NamedOffset {
  std::uint32_t offset = 0;  ///< From the image's base.
  std::string name;          ///< For people. Empty where the tool made one up from the address.
  std::string symbol;        ///< As the file has it.
};

/// The rows of a map or CSV file, in order. `file` is for messages; a CSV's addresses count from
/// `preferred_base`. Throws Error if the text is in no known format or has a bad row.
std::vector<NamedOffset> parse_names(std::string_view text, std::string_view file,
                                     Address preferred_base);

/// "0x401000", "00401000" or "401000h".
std::optional<std::uint32_t> parse_hex(std::string_view text);

}  // namespace doppel::emu
