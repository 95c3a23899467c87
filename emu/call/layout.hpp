#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "doppel/convention.hpp"

namespace doppel::emu {

/// All that a calling convention needs to know of a type.
struct Shape {
  enum class Kind : std::uint8_t { none, integer, floating, aggregate };

  Kind kind = Kind::none;
  std::uint32_t size = 0;
  bool has_constructor = false;  ///< Of an aggregate, or of one of its members.

  [[nodiscard]] std::uint32_t words() const { return (size + 3) / 4; }
};

/// Where each dword of a call is, under MSVC's rules.
struct CallLayout {
  Convention::Kind kind{};
  std::vector<Location> words;   ///< Of the arguments, in order.
  std::uint32_t frame_size = 4;  ///< The bytes from ESP at entry to the end of the arguments.
  std::optional<std::uint32_t> return_slot = 0;
  std::uint32_t left_on_return = 0;  ///< How many of those bytes the caller removes.
  Shape result;
  std::vector<Register> result_registers;
  std::optional<Location> result_pointer;  ///< For a struct that is returned through memory.
  std::vector<Register> preserved;

  [[nodiscard]] bool returns_in_x87() const {
    return result.kind == Shape::Kind::floating && result_registers.empty();
  }
};

/// Throws Error if the convention cannot carry these arguments.
CallLayout lay_out(const Convention& convention, std::span<const Shape> arguments, Shape result);

std::string_view name_of(Convention::Kind kind);

}  // namespace doppel::emu
