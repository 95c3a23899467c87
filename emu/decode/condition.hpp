#pragma once

#include <cstdint>
#include <utility>

#include "doppel/guest/address.hpp"

namespace doppel::emu {

/// Bits of EFLAGS.
namespace flag {
inline constexpr std::uint32_t carry = 0x1;
inline constexpr std::uint32_t parity = 0x4;
inline constexpr std::uint32_t adjust = 0x10;
inline constexpr std::uint32_t zero = 0x40;
inline constexpr std::uint32_t sign = 0x80;
inline constexpr std::uint32_t direction = 0x400;
inline constexpr std::uint32_t overflow = 0x800;
inline constexpr std::uint32_t arithmetic = carry | parity | adjust | zero | sign | overflow;
}  // namespace flag

/// A test of the flags, numbered as x86 encodes it: each odd one negates the one before.
enum class Condition : std::uint8_t { o, no, b, ae, e, ne, be, a, s, ns, p, np, l, ge, le, g };

constexpr Condition negated(Condition condition) {
  return static_cast<Condition>(std::to_underlying(condition) ^ 1);
}

/// Whether it asks for the order of unsigned numbers.
constexpr bool is_unsigned(Condition condition) {
  using enum Condition;
  return condition == b || condition == ae || condition == be || condition == a;
}

/// Whether it asks for the order of signed numbers.
constexpr bool is_signed(Condition condition) { return condition >= Condition::l; }

constexpr bool holds(Condition condition, std::uint32_t eflags) {
  const auto any = [eflags](std::uint32_t flags) { return (eflags & flags) != 0; };
  switch (condition) {
    case Condition::o: return any(flag::overflow);
    case Condition::b: return any(flag::carry);
    case Condition::e: return any(flag::zero);
    case Condition::be: return any(flag::carry | flag::zero);
    case Condition::s: return any(flag::sign);
    case Condition::p: return any(flag::parity);
    case Condition::l: return any(flag::sign) != any(flag::overflow);
    case Condition::le: return any(flag::zero) || holds(Condition::l, eflags);
    default: return !holds(negated(condition), eflags);
  }
}

/// One of the two outcomes of an instruction that `selects()`.
struct Choice {
  Address address;
  bool condition_held = false;

  auto operator<=>(const Choice&) const = default;
};

}  // namespace doppel::emu
