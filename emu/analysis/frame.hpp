#pragma once

#include <array>
#include <cstdint>
#include <map>

#include "emu/decode/instruction.hpp"

namespace doppel::emu {

/// Numbers what a function can be given: the eight registers, then the dwords on its stack.
using InputId = std::uint8_t;
inline constexpr InputId first_stack_input = 8;
inline constexpr InputId input_limit = first_stack_input + 64;

/// What is known of a register or a stack slot, in terms of the function's entry.
struct Value {
  enum class Kind : std::uint8_t {
    unknown,
    number,  ///< Computed, and so not a pointer.
    constant,
    stack,   ///< The entry's ESP plus `offset`.
    input,   ///< Input `input` plus `offset`.
    import,  ///< Loaded from the slot at `offset`.
  };

  Kind kind = Kind::unknown;
  std::uint32_t offset = 0;
  InputId input = 0;
  std::optional<std::uint32_t> member;  ///< Not the input, but what is stored this far from it.
  bool varies = false;                  ///< An index has been added to the input.
  bool doubtful = false;                ///< The index was an input too, and may be the pointer.
  std::uint8_t copies = 0;  ///< The entry's registers that it is, on some path, a copy of.

  static Value of_input(InputId id);
  [[nodiscard]] bool is_input() const {
    return kind == Kind::input && offset == 0 && !varies && !member;
  }
  bool operator==(const Value&) const = default;
};

Value sum(const Value& left, const Value& right);

struct StackWord {
  Value value;
  bool saved = false;     ///< A push of a register as it came in: a save, or room for a local.
  bool outgoing = false;  ///< Pushed, or stored through ESP, and not yet given to a call.

  bool operator==(const StackWord&) const = default;
};

/// What is known before one instruction.
struct Frame {
  /// Where ESP is taken to be once it has been aligned, or moved by an unknown amount.
  static constexpr std::uint32_t lost_stack = 0xC0000000;

  std::array<Value, 8> registers;
  std::map<std::uint32_t, StackWord> slots;
  std::int32_t x87_depth = 0;
  StateSet untouched = 0;  ///< Not written on some path, or left over from a call.
  StateSet unread = 0;     ///< Written and not used since, on some path.
  StateSet used = 0;       ///< Used since it was written, on some path.
  bool byte_result = false;

  static Frame at_entry();
  Value& operator[](Register reg) { return registers[static_cast<std::size_t>(reg)]; }
  const Value& operator[](Register reg) const { return registers[static_cast<std::size_t>(reg)]; }
  [[nodiscard]] std::uint32_t esp() const { return (*this)[Register::esp].offset; }
  [[nodiscard]] StackWord slot(std::uint32_t offset) const;

  /// Keeps what holds for `other` too. Returns whether anything changed.
  bool join(const Frame& other);
  bool operator==(const Frame&) const = default;
};

/// The argument that holds the stack byte at `offset`, if one does.
std::optional<InputId> stack_input(std::uint32_t offset);

}  // namespace doppel::emu
