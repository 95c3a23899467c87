#include "emu/call/layout.hpp"

#include <algorithm>
#include <bit>

#include "emu/support/format.hpp"

namespace doppel::emu {
namespace {

using Kind = Convention::Kind;

constexpr std::uint32_t frame_limit = 0x20000;

bool is_member(const Convention& convention) {
  return convention.is_member || convention.kind == Kind::thiscall;
}

bool gives_class(const Convention& convention, const Shape& result) {
  return convention.result_has_constructor || result.has_constructor;
}

/// Returns whether the result goes through memory instead.
bool place_result(const Convention& convention, CallLayout& layout) {
  const Shape result = layout.result;
  if (convention.result_has_constructor && result.kind != Shape::Kind::aggregate) {
    fail("returns_class() is for a struct, and the port returns none; make it return one");
  }
  if (!convention.results.empty()) {
    if (convention.results.size() != result.words()) {
      fail("returns() names {} registers, but the port's result has {} dwords; name one for each",
           convention.results.size(), result.words());
    }
    layout.result_registers = convention.results;
    return false;
  }
  if (result.kind == Shape::Kind::none || result.kind == Shape::Kind::floating) return false;
  // Registers are only for a small struct of C, from a function that is no member.
  const bool is_small = result.size <= 8 && std::has_single_bit(result.size);
  if (result.kind == Shape::Kind::aggregate &&
      (!is_small || is_member(convention) || gives_class(convention, result))) {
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
  if (convention.kind == Kind::thiscall) free = {ecx};
  if (is_member(convention) && (arguments.empty() || !fits_register(arguments[0]))) {
    fail("{}; make it the port's first parameter",
         convention.kind == Kind::thiscall ? "thiscall passes the object in ECX"
                                           : "a member function takes its object first");
  }
  if (convention.locations.size() > words) {
    fail("registers() names {} registers, but the port's arguments have {} dwords",
         convention.locations.size(), words);
  }
  const auto next_slot = [&] {
    return slot(static_cast<std::int32_t>(std::exchange(layout.frame_size, layout.frame_size + 4)));
  };
  std::size_t taken = 0;
  const auto next_place = [&](bool may_use_register) {
    return may_use_register && taken < free.size() ? free[taken++] : next_slot();
  };
  const auto place = [&](std::span<const Shape> shapes) {
    for (const Shape& argument : shapes) {
      for (std::uint32_t word = 0; word < argument.words(); ++word) {
        layout.words.push_back(
            next_place(convention.kind == Kind::registers || fits_register(argument)));
      }
    }
  };
  // The hidden pointer follows `this`. It gets a register of fastcall only where C++ asks for it.
  const std::size_t objects = is_member(convention) ? 1 : 0;
  place(arguments.first(objects));
  if (through_memory) {
    layout.result_pointer = next_place(convention.kind == Kind::fastcall &&
                                       (is_member(convention) || gives_class(convention, result)));
  }
  place(arguments.subspan(objects));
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
