#include "harness/support/text.hpp"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace doppel {
namespace {

std::optional<std::uint8_t> hex_pair(std::string_view text) {
  std::uint8_t byte = 0;
  if (text.size() < 2) return {};
  const std::array digits{text[0], text[1]};
  if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end()) return {};
  return byte;
}

}  // namespace

bool matches(std::string_view pattern, std::string_view name) {
  std::string escaped;
  for (const char letter : pattern) {
    if (letter == '[' || letter == '\\') escaped += '\\';
    escaped += letter;
  }
  return ::fnmatch(escaped.c_str(), std::string(name).c_str(), 0) == 0;
}

std::string to_hex(std::span<const std::uint8_t> bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const std::uint8_t byte : bytes) text.append({digits[byte >> 4], digits[byte & 15]});
  return text;
}

std::optional<std::vector<std::uint8_t>> from_hex(std::string_view text) {
  std::vector<std::uint8_t> bytes;
  while (!text.empty()) {
    if (std::isspace(text.front() & 0xFF) != 0) {
      text.remove_prefix(1);
      continue;
    }
    const std::optional<std::uint8_t> byte = hex_pair(text);
    if (!byte) return {};
    bytes.push_back(*byte);
    text.remove_prefix(2);
  }
  return bytes;
}

std::string quote(std::span<const std::uint8_t> bytes) {
  std::string text = "\"";
  for (const std::uint8_t byte : bytes) {
    if (byte == '"' || byte == '\\') text += '\\';
    text += byte >= ' ' && byte <= '~' ? std::string(1, static_cast<char>(byte))
                                       : fmt::format("\\x{:02x}", byte);
  }
  return text + '"';
}

std::optional<std::vector<std::uint8_t>> unquote(std::string_view text) {
  if (text.size() < 2 || text.front() != '"' || text.back() != '"') return {};
  text = text.substr(1, text.size() - 2);
  std::vector<std::uint8_t> bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    std::optional byte = static_cast<std::uint8_t>(text[at]);
    if (*byte == '\\') {
      const std::string_view escape = text.substr(++at);
      const std::size_t simple = std::string_view("\"\\nrt").find(escape.empty() ? ' ' : escape[0]);
      if (simple != std::string_view::npos) {
        byte = static_cast<std::uint8_t>("\"\\\n\r\t"[simple]);
      } else {
        byte = escape.starts_with('x') ? hex_pair(escape.substr(1)) : std::nullopt;
        at += 2;
      }
    }
    if (!byte) return {};
    bytes.push_back(*byte);
  }
  return bytes;
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char letter) {
    return std::isalnum(letter & 0xFF) != 0 || std::string_view("_-+=./:,@").contains(letter);
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + '\'';
}

}  // namespace doppel
