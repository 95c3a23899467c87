#pragma once

#include <cstdint>
#include <optional>

#include "emu/memory/memory.hpp"

namespace doppel::emu {

/// Maps the runtime's table of character classes and the variables that go with it. The macros of
/// <ctype.h> read these without a call.
void map_runtime_constants(Memory& memory, const Arena& arena);
/// The address of one of them, if that is what the program imports.
std::optional<Address> find_runtime_constant(const Arena& arena, const Import& import);

// The runtime starts in the "C" locale, which knows only ASCII.
constexpr std::uint32_t to_lower(std::uint32_t letter) {
  return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}
constexpr std::uint32_t to_upper(std::uint32_t letter) {
  return letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter;
}
constexpr bool is_space(std::uint32_t letter) {
  return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

}  // namespace doppel::emu
