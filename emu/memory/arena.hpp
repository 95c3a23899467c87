#pragma once

#include <cstdint>

#include "doppel/guest/address.hpp"
#include "emu/image/image.hpp"

namespace doppel::emu {

/// Where everything that is not the image lives. Recordings hold these addresses, so a change
/// here is a change of their format.
class Arena {
 public:
  static constexpr std::uint32_t callee_limit = 0xFF;
  static constexpr std::uint32_t import_limit = 0x3F00;

  /// An arena that is clear of any image which holds `code`.
  constexpr explicit Arena(Address code)
      : base_(AddressRange{0x10000000 + 0x800000, 0x48000000}.contains(code) ? 0x58000000U
                                                                             : 0x20000000U) {}

  [[nodiscard]] constexpr AddressRange range() const { return part(0, 0x20000000); }

  /// Addresses that stand for code outside the image: a page each, so that a fault names one.
  [[nodiscard]] constexpr AddressRange thunks() const { return part(0, 0x4000000); }
  [[nodiscard]] constexpr Address return_thunk() const { return base_; }
  [[nodiscard]] constexpr Address callee_thunk(std::uint32_t index) const {
    return base_ + (1 + index) * page_size;
  }
  [[nodiscard]] constexpr Address import_thunk(std::uint32_t index) const {
    return callee_thunk(callee_limit + index);
  }

  [[nodiscard]] constexpr AddressRange cpu_page() const { return part(0x4101000, page_size); }
  [[nodiscard]] constexpr AddressRange thread_block() const { return part(0x4112000, page_size); }
  [[nodiscard]] constexpr AddressRange runtime_state() const { return part(0x4123000, page_size); }
  [[nodiscard]] constexpr AddressRange process_block() const { return part(0x4116000, page_size); }
  /// The runtime's variables that programs import, such as its table of character classes.
  [[nodiscard]] constexpr AddressRange runtime_constants() const {
    return part(0x4127000, page_size);
  }
  /// Holds struct results, and copies of what a port passes to original code.
  [[nodiscard]] constexpr AddressRange scratch() const { return part(0x4140000, 0x40000); }
  [[nodiscard]] constexpr AddressRange stack() const { return part(0x4200000, 0x100000); }
  /// Garbage that follows the arguments, where a caller's frame would be. It can only be read.
  [[nodiscard]] constexpr AddressRange beyond_stack() const {
    return {stack().end, stack().end + page_size};
  }
  [[nodiscard]] constexpr AddressRange heap() const { return part(0x5000000, 0x4000000); }
  [[nodiscard]] constexpr AddressRange objects() const { return part(0xA008000, 0x15000000); }

 private:
  [[nodiscard]] constexpr AddressRange part(std::uint32_t offset, std::uint32_t size) const {
    return {base_ + offset, base_ + offset + size};
  }

  Address base_;
};

constexpr Address page_of(Address address) { return Address{address.value & ~(page_size - 1)}; }

constexpr std::uint32_t round_up(std::uint32_t size, std::uint32_t unit) {
  return (size + unit - 1) / unit * unit;
}

}  // namespace doppel::emu
