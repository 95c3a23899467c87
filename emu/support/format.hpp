#pragma once

#include <fmt/format.h>

#include <string>
#include <utility>

#include "doppel/error.hpp"
#include "doppel/guest/address.hpp"

namespace doppel {

/// Makes fmt print an address as 0x47EB40.
inline std::string format_as(Address address) { return fmt::format("0x{:X}", address.value); }

/// Text from a file, made safe to show on one line: control characters and bytes that are not
/// UTF-8 are escaped as in C++.
inline std::string printable(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  return quoted.substr(1, quoted.size() - 2);
}

/// Throws an Error with a formatted message.
template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  throw Error(fmt::format(message, std::forward<Arguments>(arguments)...));
}

}  // namespace doppel
