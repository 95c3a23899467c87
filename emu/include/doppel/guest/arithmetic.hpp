#pragma once

/// Integer arithmetic that wraps as x86 does, where C++ leaves the result undefined.

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace doppel {

template <std::integral T>
constexpr T wrapping_add(T left, std::type_identity_t<T> right) {
  return static_cast<T>(static_cast<std::uint64_t>(left) + static_cast<std::uint64_t>(right));
}

template <std::integral T>
constexpr T wrapping_sub(T left, std::type_identity_t<T> right) {
  return static_cast<T>(static_cast<std::uint64_t>(left) - static_cast<std::uint64_t>(right));
}

template <std::integral T>
constexpr T wrapping_mul(T left, std::type_identity_t<T> right) {
  return static_cast<T>(static_cast<std::uint64_t>(left) * static_cast<std::uint64_t>(right));
}

/// The most negative value stays as it is.
template <std::integral T>
constexpr T wrapping_neg(T value) {
  return wrapping_sub(T{0}, value);
}

/// The most negative value stays negative.
template <std::signed_integral T>
constexpr T wrapping_abs(T value) {
  return value < 0 ? wrapping_neg(value) : value;
}

/// `shl`: the count is taken modulo 32, or modulo 64 for a 64-bit value.
template <std::integral T>
constexpr T wrapping_shl(T value, std::uint32_t count) {
  return static_cast<T>(static_cast<std::uint64_t>(value) << (count % (sizeof(T) > 4 ? 64 : 32)));
}

/// `sar` for a signed value and `shr` for an unsigned one, with the count as for `wrapping_shl`.
template <std::integral T>
constexpr T wrapping_shr(T value, std::uint32_t count) {
  return static_cast<T>(value >> (count % (sizeof(T) > 4 ? 64 : 32)));
}

}  // namespace doppel
