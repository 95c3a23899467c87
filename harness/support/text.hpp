#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "emu/support/words.hpp"

namespace doppel {

/// Whether `name` fits `pattern`, in which `*` stands for any text and `?` for one character.
bool matches(std::string_view pattern, std::string_view name);

std::string to_hex(std::span<const std::uint8_t> bytes);
/// Skips white space. Nothing if the rest is not pairs of hex digits.
std::optional<std::vector<std::uint8_t>> from_hex(std::string_view text);

/// Bytes as a C string literal of printable ASCII.
std::string quote(std::span<const std::uint8_t> bytes);
std::optional<std::vector<std::uint8_t>> unquote(std::string_view text);

/// One word of a shell command, whatever `text` holds.
std::string shell_word(std::string_view text);

}  // namespace doppel
