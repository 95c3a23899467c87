#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "doppel/guest/layout.hpp"

namespace doppel {

/// What a port's adapter returns when the original has exits: which way it left, and with what.
struct WayOut {
  static constexpr std::uint32_t value_limit = 14;

  Address exit;  ///< Null for a return.
  std::uint32_t count = 0;
  std::array<std::uint32_t, value_limit> values{};
};

namespace internal {

template <class T>
std::uint32_t as_word(T value) {
  if constexpr (std::is_pointer_v<T>) {
    return ptr<std::remove_pointer_t<T>>(value).address().value;
  } else if constexpr (sizeof(T) < 4) {
    return static_cast<std::uint32_t>(value);
  } else {
    static_assert(sizeof(T) == 4, "doppel: each value of a way out is one register or stack slot.");
    return std::bit_cast<std::uint32_t>(value);
  }
}

}  // namespace internal

/// Leaves by the exit at `address`, with a value for each output that `.exit()` lists.
template <class... Values>
WayOut leave(Address address, Values... values) {
  static_assert(sizeof...(values) <= WayOut::value_limit,
                "doppel: an exit has 14 outputs at most.");
  return {address, sizeof...(values), {internal::as_word(values)...}};
}

/// Returns, with all of EAX as the result.
template <class Value>
WayOut returned(Value value) {
  return leave({}, value);
}

/// Returns nothing.
inline WayOut returned() { return {}; }

}  // namespace doppel
