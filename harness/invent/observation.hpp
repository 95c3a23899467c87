#pragma once

#include "emu/trace/data_flow.hpp"
#include "harness/invent/places.hpp"

namespace doppel::diff {

/// What is known of where a value came from.
struct Tag {
  enum Flags : std::uint8_t {
    exact = 1,        ///< It is the input `base` itself.
    garbage = 2,      ///< It is a copy of something that nothing has set.
    frame = 4,        ///< ESP, or a frame pointer.
    loaded = 8,       ///< Its anchor was data, so no compiler has folded an offset into that.
    difference = 16,  ///< Of two pointers into one object.
    apart = 32,       ///< The same for two objects. `anchor` is where `base` would have to point.
    subtracted = 64,  ///< `base`, or for a pointer `second`, has been subtracted and not added.
  };

  std::uint64_t sources = 0;  ///< A bit for each Read that it depends on, by its index modulo 64.
  Address anchor;             ///< For a pointer, the address that it was computed from.
  std::uint16_t base = 0;     ///< The Read, from 1, that it is the sum of with something else.
  std::uint16_t second = 0;   ///< Another such.
  std::uint8_t flags = 0;
  std::uint8_t shift = 0;  ///< How far a `difference` has been shifted right.

  [[nodiscard]] bool is(Flags flag) const { return (flags & flag) != 0; }
  [[nodiscard]] bool is_pointer() const { return anchor && !is(apart); }
};

/// The code's first use of some bytes of an input.
struct Read {
  Place place;
  Address site;
  std::uint32_t step = 0;
  std::uint32_t bits = 0;  ///< The whole dword, as this build saw it.
  std::uint8_t byte = 0, size = 4;
  RegionId call = Places::none;  ///< The last one before it that could have changed the place.
  bool is_again = false;         ///< What it held before that call has been used or overwritten.
};

/// A change to the case that would make it more like one that the program could meet.
struct Repair {
  enum class Kind : std::uint8_t {
    none,
    point,  ///< The input is used as a pointer.
    join,   ///< It is subtracted from or with `target`, so it points into the same array.
    align,  ///< That difference is divided by `stride`, and was `excess` over a multiple.
    tame,   ///< The inputs in `sources` were used as an index or a divisor.
    end,    ///< They keep a loop going.
  };

  Kind kind = Kind::none;
  std::uint16_t read = 0;  ///< From 1.
  Address target;
  std::int32_t stride = 4, excess = 0;
  std::uint64_t sources = 0;
};

/// Up to a dword that can be seen from outside the function.
struct Word {
  static constexpr std::uint32_t no_pointee = ~0U;

  std::uint32_t bits = 0;
  std::uint32_t mask = ~0U;   ///< The bits that it has.
  std::uint32_t ignored = 0;  ///< Those of them that are known to be garbage.
  Address anchor;
  std::uint32_t pointee = no_pointee;
  std::uint32_t step = 0;  ///< It is in `memory` or `reg` before this one.
  Address memory;
  Register reg = Register::eax;
  bool is_garbage = false;
  bool is_constant = false;  ///< An argument that no input has gone into.

  [[nodiscard]] emu::Place location() const {
    return memory ? emu::Place{0, {{memory, memory + 4}}} : emu::Place{emu::state_of(reg)};
  }
};

/// What a pointer to a local leads to.
struct Pointee {
  std::vector<Word> words;         ///< A word that `is_garbage` has bytes that nothing has set.
  std::uint32_t certain_size = 0;  ///< What lies beyond may belong to other variables.
};

struct Store {
  Place place;
  Word word;
};

struct Call {
  RegionId callee = Places::none;
  RegionId answer = Places::none;  ///< "callee#2".
  std::optional<PairId> pair;
  std::vector<Word> arguments;
  std::vector<Word> beyond;  ///< Where their number is a guess: the next few dwords of the stack.
  /// For a callee of which nothing is known: ECX and EDX, where they look like arguments.
  std::array<std::optional<Word>, 2> registers;
  bool passes_this = false;
  bool drops_result = false;
  bool is_count_known = true;  ///< If not, `arguments` may have more than were meant.
  std::string text;            ///< What it prints.
  std::uint32_t step = 0;
  std::size_t stores_before = 0;
};

/// An access to writable data that has no counterpart.
struct LooseAccess {
  Address address;
  std::uint32_t size = 0;
  bool is_write = false;
  std::uint32_t step = 0;
  Word word;  ///< For a write, what was there at the end.
};

/// Everything that a caller could observe of one run of one build.
struct Observation {
  enum class Ending : std::uint8_t {
    returned,
    ended,  ///< In a call that does not return.
    faulted,
    out_of_budget,
    too_large,  ///< For a case, or for a model.
    unknown,    ///< It ran something that the emulator cannot be trusted with.
  };

  [[nodiscard]] bool is_finished() const { return ending <= Ending::ended; }

  Ending ending = Ending::returned;
  std::string problem;           ///< Unless it finished: "had a divide error at 0x401003".
  Repair cure;                   ///< For a run that did not finish.
  Repair doubt;                  ///< For one that may mean nothing as it is.
  bool is_doubt_strong = false;  ///< It can explain a difference, and not just a fault.

  std::vector<Store> stores;  ///< In the order of the calls between them.
  std::vector<Call> calls;
  std::vector<Pointee> pointees;
  std::vector<LooseAccess> loose;
  std::vector<RegionId> freed;
  Word eax, edx;
  std::optional<long double> real;  ///< ST(0).
  std::uint32_t float_modes = 0;
  emu::StateSet unread = 0;  ///< Set since the last branch or call, and not used since.
};

}  // namespace doppel::diff
