#pragma once

#include <string>
#include <string_view>

#include "emu/support/format.hpp"

namespace doppel {

/// Any bytes as text or as an attribute's value, in HTML and in XML. Control characters other than
/// line ends, and bytes that are not UTF-8, are written as in C++.
inline std::string escaped(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view plain = text.substr(0, text.find_first_of("&<>\"'\\\n"));
    result += printable(plain);
    if (plain.size() == text.size()) break;
    const char special = text[plain.size()];
    result += special == '\\' || special == '\n' ? std::string(1, special)
                                                 : fmt::format("&#{};", int{special});
    text.remove_prefix(plain.size() + 1);
  }
  return result;
}

}  // namespace doppel
