#pragma once

#include <compare>
#include <cstdint>

namespace doppel {

/// An address in the original's 32-bit address space. Only a literal converts implicitly.
struct Address {
  std::uint32_t value = 0;

  constexpr Address() = default;
  consteval Address(std::int32_t literal) : value(static_cast<std::uint32_t>(literal)) {}
  constexpr explicit Address(std::uint32_t number) : value(number) {}

  constexpr explicit operator bool() const { return value != 0; }
  constexpr auto operator<=>(const Address&) const = default;

  constexpr Address operator+(std::uint32_t bytes) const { return Address{value + bytes}; }
  constexpr Address operator-(std::uint32_t bytes) const { return Address{value - bytes}; }
  constexpr std::uint32_t operator-(Address other) const { return value - other.value; }
};

/// The addresses from `begin` up to, but without, `end`.
struct AddressRange {
  Address begin;
  Address end;

  [[nodiscard]] constexpr std::uint32_t size() const { return end - begin; }
  [[nodiscard]] constexpr bool contains(Address address) const { return address - begin < size(); }
  [[nodiscard]] constexpr bool overlaps(AddressRange other) const {
    return begin < other.end && other.begin < end;
  }
  constexpr bool operator==(const AddressRange&) const = default;
};

}  // namespace doppel
