#pragma once

#include <vector>

#include "harness/world/world.hpp"

namespace doppel {

/// Carries the arguments and the result of one signature between guest dwords and native slots.
class Marshaller {
 public:
  /// What a pointer to the port's own memory, or to the original's stack, is compared as.
  static constexpr Address local{0xFFFFFFFFU};

  struct Argument {
    Parameter::Passing passing;
    const Type* type;  ///< Null if opaque.
    bool is_const;
    std::uint32_t word, slot;
    std::uint32_t size;              ///< Of the value, or of what is pointed to.
    std::vector<std::uint8_t> mask;  ///< See padding_mask.

    /// A native pointer, reference or span, or a `ptr` or an `Address` by value.
    [[nodiscard]] bool is_pointer() const {
      return passing != Parameter::Passing::value || type->kind == Type::Kind::pointer;
    }
    [[nodiscard]] bool is_integer() const {
      return passing == Parameter::Passing::value && (type->kind == Type::Kind::signed_integer ||
                                                      type->kind == Type::Kind::unsigned_integer);
    }
    /// Of a pointer. Null if it is opaque.
    [[nodiscard]] const Type* pointee() const {
      if (passing != Parameter::Passing::value) return type;
      return type->element != nullptr ? &type->element() : nullptr;
    }
  };

  Marshaller(const Convention& convention, const internal::Signature& signature);

  [[gnu::always_inline]] void to_slots(const World& world, const std::uint32_t* words,
                                       NativeWord* slots, bool for_port) const {
    for (const Argument& argument : arguments) {
      const std::uint32_t* from = words + argument.word;
      NativeWord* to = slots + argument.slot;
      if (argument.passing != Parameter::Passing::value) {
        *to = world.to_host(Address{*from}, for_port);
        if (argument.passing == Parameter::Passing::span) to[1] = *from == 0 ? 0 : from[1];
      } else if (argument.size <= 4) {
        *to = *from;
      } else {
        copy_bytes(to, from, argument.size);
      }
    }
  }

  /// From a native result to the bytes that the guest would see, and back.
  void result_to_guest(const World& world, const NativeWord* slots, std::uint8_t* bytes) const {
    if (result.passing != Parameter::Passing::value) {
      if (layout.result.size != 0)
        store_bits(bytes, 4, world.to_guest(*slots).value_or(local).value);
    } else if (result.size == 4) {
      std::memcpy(bytes, slots, 4);
    } else {
      copy_bytes(bytes, slots, result.size);
      clear_padding(result, bytes, result.size);
    }
  }
  void result_to_slots(const World& world, const std::uint8_t* bytes, NativeWord* slots,
                       bool for_port) const;

  /// `bytes` holds whole values of the argument's type.
  static void clear_padding(const Argument& argument, std::uint8_t* bytes, std::size_t size) {
    if (argument.mask.empty()) return;
    for (std::size_t at = 0; at < size; ++at) bytes[at] &= argument.mask[at % argument.size];
  }

  emu::CallLayout layout;
  std::vector<Argument> arguments;
  Argument result;
  std::uint32_t slot_count = 0;
  /// Room for any result, in slots.
  std::uint32_t result_slots;
};

}  // namespace doppel
