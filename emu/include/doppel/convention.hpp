#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <vector>

#include "doppel/register.hpp"

namespace doppel {

using enum Register;

/// A register, or a dword on the stack.
struct Location {
  constexpr Location() = default;
  constexpr Location(Register in) : reg(in) {}

  std::optional<Register> reg;
  std::int32_t offset = 0;  ///< From ESP, if there is no register.
};

/// The dword at [ESP + offset].
constexpr Location slot(std::int32_t offset) {
  Location location;
  location.offset = offset;
  return location;
}

/// How a routine takes its arguments and gives its result.
struct Convention {
  enum class Kind : std::uint8_t { cdecl, stdcall, thiscall, fastcall, registers, fragment };

  Kind kind = Kind::cdecl;
  bool callee_pops = false;
  std::vector<Location> locations;  ///< Of the first dwords of the arguments.
  std::vector<Register> results;
  std::vector<Register> clobbered;
  std::uint32_t frame_size = 0;
  std::optional<std::uint32_t> return_slot;
  bool is_member = false;
  bool result_has_constructor = false;

  /// The result is in these registers, a dword each, from its lowest up.
  [[nodiscard]] Convention returns(std::same_as<Register> auto... registers) const {
    Convention copy = *this;
    copy.results = {registers...};
    return copy;
  }
  /// The result is a struct that has a constructor in the original, so it comes back through a
  /// hidden pointer whatever its size. Not needed if the port's struct has one too.
  [[nodiscard]] Convention returns_class() const {
    Convention copy = *this;
    copy.result_has_constructor = true;
    return copy;
  }
  /// The routine is a member function, and its first argument is `this`. That matters if it returns
  /// a struct. `thiscall` implies it.
  [[nodiscard]] Convention member() const {
    Convention copy = *this;
    copy.is_member = true;
    return copy;
  }
  /// The routine does not preserve these registers.
  [[nodiscard]] Convention clobbers(std::same_as<Register> auto... registers) const {
    Convention copy = *this;
    copy.clobbered = {registers...};
    return copy;
  }
  /// The routine removes its stack arguments.
  [[nodiscard]] Convention pops() const {
    Convention copy = *this;
    copy.callee_pops = true;
    return copy;
  }
  /// The fragment can run to its function's `ret`, whose return address is at [ESP + offset].
  [[nodiscard]] Convention return_address_at(std::uint32_t offset) const {
    Convention copy = *this;
    copy.return_slot = offset;
    return copy;
  }
};

inline const Convention cdecl{.kind = Convention::Kind::cdecl};
inline const Convention stdcall{.kind = Convention::Kind::stdcall, .callee_pops = true};
inline const Convention thiscall{.kind = Convention::Kind::thiscall, .callee_pops = true};
inline const Convention fastcall{.kind = Convention::Kind::fastcall, .callee_pops = true};

/// The first arguments are in these registers; the rest are on the stack, as for cdecl.
Convention registers(std::same_as<Register> auto... in) {
  return {.kind = Convention::Kind::registers, .locations = {in...}};
}

/// Code that starts inside a function. `frame_size` bytes above ESP belong to that function, its
/// arguments included; `in` says where each dword of the port's arguments goes.
Convention fragment(std::uint32_t frame_size, std::convertible_to<Location> auto... in) {
  return {.kind = Convention::Kind::fragment, .locations = {in...}, .frame_size = frame_size};
}

}  // namespace doppel
