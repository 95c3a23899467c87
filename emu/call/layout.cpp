#include "emu/call/layout.hpp"

#include <algorithm>
#include <bit>

#include "emu/support/format.hpp"

namespace doppel::emu {
namespace {

using Kind = Convention::Kind;

constexpr std::uint32_t frame_limit = 0x20000;

/// Returns whether the result goes through memory instead.
bool place_result(const Convention& convention, CallLayout& layout) {
  const Shape result = layout.result;
  if (!convention.results.empty()) {
    if (convention.results.size() != result.words()) {
      fail("returns() names {} registers, but the port's result has {} dwords; name one for each",
           convention.results.size(), result.words());
    }
    layout.result_registers = convention.results;
    return false;
  }
  if (result.kind == Shape::Kind::none || result.kind == Shape::Kind::floating) return false;
  // A member function returns even a small struct through memory.
  if (result.kind == Shape::Kind::aggregate &&
      (result.size > 8 || !std::has_single_bit(result.size) || convention.kind == Kind::thiscall)) {
    return true;
  }
  layout.result_registers = result.size > 4 ? std::vector{eax, edx} : std::vector{eax};
  return false;
}

void place_fragment(const Convention& convention, std::uint32_t words, CallLayout& layout) {
  if (convention.locations.size() != words) {
    fail("fragment() names {} places, but the port's arguments have {} dwords; name one for each",
         convention.locations.size(), words);
  }
  layout.words = convention.locations;
  layout.frame_size = convention.frame_size;
  layout.return_slot = convention.return_slot;
  std::vector<Location> used = layout.words;
  if (layout.return_slot) used.push_back(slot(static_cast<std::int32_t>(*layout.return_slot)));
  for (const Location& location : used) {
    if (!location.reg && static_cast<std::uint32_t>(location.offset) + 4ULL > layout.frame_size) {
      fail("slot(0x{:X}) is outside the fragment's frame of 0x{:X} bytes; make the frame larger",
           location.offset, layout.frame_size);
    }
  }
}

}  // namespace

CallLayout lay_out(const Convention& convention, std::span<const Shape> arguments, Shape result) {
  CallLayout layout{.kind = convention.kind, .result = result};
  const bool through_memory = place_result(convention, layout);
  std::uint32_t words = 0;
  for (const Shape& argument : arguments) words += argument.words();
  if (std::max(words * 4, convention.frame_size) > frame_limit) {
    fail("the arguments take more than {} KiB of stack; pass a pointer", frame_limit >> 10);
  }
  if (convention.kind == Kind::fragment) {
    place_fragment(convention, words, layout);
    return layout;
  }

  const auto fits_register = [](const Shape& shape) {
    return shape.kind == Shape::Kind::integer && shape.size <= 4;
  };
  std::vector<Location> free = convention.locations;
  if (convention.kind == Kind::fastcall) free = {ecx, edx};
  if (convention.kind == Kind::thiscall) {
    if (arguments.empty() || !fits_register(arguments[0])) {
      fail("thiscall passes the object in ECX; make it the port's first parameter");
    }
    free = {ecx};
  }
  if (convention.locations.size() > words) {
    fail("registers() names {} registers, but the port's arguments have {} dwords",
         convention.locations.size(), words);
  }
  const auto next_slot = [&] {
    return slot(static_cast<std::int32_t>(std::exchange(layout.frame_size, layout.frame_size + 4)));
  };
  if (through_memory) layout.result_pointer = next_slot();
  std::size_t taken = 0;
  for (const Shape& argument : arguments) {
    const bool eligible = convention.kind == Kind::registers || fits_register(argument);
    for (std::uint32_t word = 0; word < argument.words(); ++word) {
      layout.words.push_back(eligible && taken < free.size() ? free[taken++] : next_slot());
    }
  }
  layout.left_on_return = convention.callee_pops ? 0 : layout.frame_size - 4;
  for (const Register reg : {ebx, ebp, esi, edi}) {
    if (!std::ranges::contains(convention.clobbered, reg) &&
        !std::ranges::contains(convention.results, reg) &&
        !std::ranges::contains(convention.locations, reg, &Location::reg)) {
      layout.preserved.push_back(reg);
    }
  }
  return layout;
}

std::string_view name_of(Convention::Kind kind) {
  constexpr std::array names{"cdecl", "stdcall", "thiscall", "fastcall", "registers", "fragment"};
  return names[static_cast<std::size_t>(kind)];
}

}  // namespace doppel::emu
