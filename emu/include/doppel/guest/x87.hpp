#pragma once

/// Conversions from floating point to integers, and trigonometry, as the x87 does them.

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>

namespace doppel {

/// The rounding modes of the x87 control word, in the order of its bits 10 and 11.
enum class Rounding : std::uint8_t { nearest_even, down, up, toward_zero };

/// `frndint`. Does not depend on the host's rounding mode.
inline double frndint(double value, Rounding mode = Rounding::nearest_even) {
  if (mode == Rounding::down) return std::floor(value);
  if (mode == Rounding::up) return std::ceil(value);
  if (mode == Rounding::toward_zero) return std::trunc(value);
  const bool is_tie = std::fabs(value - std::trunc(value)) == 0.5;
  return is_tie ? 2 * std::round(value / 2) : std::round(value);
}

/// `fistp`. NaN and whatever does not fit give the most negative value.
template <std::signed_integral T = std::int32_t>
T fistp(double value, Rounding mode = Rounding::nearest_even) {
  constexpr T indefinite = std::numeric_limits<T>::min();
  constexpr auto limit = -static_cast<double>(indefinite);
  const double rounded = frndint(value, mode);
  return rounded >= -limit && rounded < limit ? static_cast<T>(rounded) : indefinite;
}

/// `fisttp` and `cvttsd2si`: a cast that is defined for every value.
template <std::signed_integral T = std::int32_t>
T fisttp(double value) {
  return fistp<T>(value, Rounding::toward_zero);
}

/// A cast to `int` in older MSVC, which calls `_ftol`: the low half of a 64-bit truncation.
inline std::int32_t ftol(double value) {
  return static_cast<std::int32_t>(fisttp<std::int64_t>(value));
}

#if defined(__GNUC__) && (defined(__x86_64__) || defined(__i386__))

// The instructions themselves, for angles below 2^63. They give 64 bits, and are less accurate than
// `std::sin` and its kin for large angles. Visual C++ up to 2003 uses them for every angle.

inline long double fsin(long double angle) {
  asm volatile("fsin" : "+t"(angle));
  return angle;
}

inline long double fcos(long double angle) {
  asm volatile("fcos" : "+t"(angle));
  return angle;
}

inline long double fptan(long double angle) {
  long double one = 0;
  asm volatile("fptan" : "=t"(one), "=u"(angle) : "0"(angle));
  return angle;
}

#endif

}  // namespace doppel
