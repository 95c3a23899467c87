#pragma once

/// Types for structs that keep the original's 32-bit layout in a 64-bit program.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "doppel/guest/address.hpp"

namespace doppel {

/// The host address of guest address 0. The harness sets it while a port runs. A shipped game
/// points it at the arena, 4 GiB at most, from which it allocates what `ptr`s point to.
inline std::uintptr_t guest_base = 0;

/// The globals that a port keeps in variables of its own, outside guest memory. The harness sets
/// this while a port runs, so that a `ptr` can point into them too.
struct TiedGlobals {
  AddressRange span;  ///< Holds them all.
  std::uintptr_t (*to_host)(Address) = nullptr;
  Address (*to_guest)(std::uintptr_t) = nullptr;
};
inline TiedGlobals tied_globals;

/// A 32-bit pointer, as in the original. `T` may be incomplete: the pointer is then a plain value.
template <class T>
class ptr {
 public:
  constexpr ptr() = default;
  constexpr ptr(std::nullptr_t) {}
  constexpr explicit ptr(Address address) : address_(address) {}
  /// `host` must be null, or point into guest memory or a tied global.
  explicit ptr(T* host) {
    if (host == nullptr) return;
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(host) - guest_base;
    address_ = offset >> 32 != 0 && tied_globals.to_guest != nullptr
                   ? tied_globals.to_guest(reinterpret_cast<std::uintptr_t>(host))
                   : Address{static_cast<std::uint32_t>(offset)};
  }
  template <class Other>
    requires std::is_convertible_v<Other*, T*>
  constexpr ptr(ptr<Other> other) : address_(other.address()) {}

  [[nodiscard]] constexpr Address address() const { return address_; }
  [[nodiscard]] T* get() const { return address_ ? operator->() : nullptr; }
  T* operator->() const {
    return reinterpret_cast<T*>(tied_globals.span.contains(address_)
                                    ? tied_globals.to_host(address_)
                                    : guest_base + address_.value);
  }
  decltype(auto) operator*() const { return *operator->(); }
  decltype(auto) operator[](std::ptrdiff_t index) const { return *(*this + index); }

  constexpr ptr operator+(std::ptrdiff_t count) const {
    return ptr{address_ + static_cast<std::uint32_t>(static_cast<std::size_t>(count) * sizeof(T))};
  }
  constexpr explicit operator bool() const { return static_cast<bool>(address_); }
  constexpr auto operator<=>(const ptr&) const = default;

 private:
  Address address_;
};

/// Bytes whose meaning nobody knows yet. The harness fills them with noise and compares them.
template <std::size_t Size>
struct unknown {
  std::array<std::byte, Size> bytes;
};

/// A value at any address, for packed structs and unaligned globals.
template <class T>
class unaligned {
 public:
  constexpr unaligned() = default;
  constexpr unaligned(T value) : bytes_(std::bit_cast<decltype(bytes_)>(value)) {}
  constexpr operator T() const { return std::bit_cast<T>(bytes_); }

 private:
  std::array<std::byte, sizeof(T)> bytes_{};
};

}  // namespace doppel
