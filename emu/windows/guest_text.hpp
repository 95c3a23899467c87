#pragma once

#include <cstdint>
#include <string>

#include "emu/windows/runtime_call.hpp"

/// Strings in guest memory, for the models. `Char` has one byte or two.
namespace doppel::emu {

inline constexpr std::uint32_t no_limit = 0xFFFFFFFF;

/// The bytes that `count` characters take.
template <class Char>
constexpr std::uint32_t size_of(std::size_t count) {
  return static_cast<std::uint32_t>(count * sizeof(Char));
}

/// The characters before the terminator, or `limit` if that is less.
template <class Char>
std::uint32_t text_length(const RuntimeCall& call, Address text, std::uint32_t limit = no_limit) {
  std::uint32_t length = 0;
  while (length < limit && call.peek<Char>(text + size_of<Char>(length)) != 0) ++length;
  call.read(text, size_of<Char>(length < limit ? length + 1 : length));
  return length;
}

template <class Char>
std::basic_string<Char> read_text(const RuntimeCall& call, Address address,
                                  std::uint32_t limit = no_limit) {
  std::basic_string<Char> text(text_length<Char>(call, address, limit), 0);
  std::memcpy(text.data(), call.memory.at(address), size_of<Char>(text.size()));
  return text;
}

/// With its terminator.
template <class Char>
void write_text(const RuntimeCall& call, Address address, const std::basic_string<Char>& text) {
  call.write(address, text.c_str(), size_of<Char>(text.size() + 1));
}

}  // namespace doppel::emu
