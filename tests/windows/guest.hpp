#pragma once

#include <gmock/gmock.h>

#include <bit>
#include <string>
#include <vector>

#include "emu/call/caller.hpp"
#include "emu/support/format.hpp"
#include "emu/windows/process.hpp"

namespace doppel::emu {

/// A small program that imports one function, and a traced machine to call it with.
class Guest {
 public:
  static constexpr Address code = 0x401000;
  static constexpr Address data = 0x402000;
  static constexpr Address import_slot = 0x400800;

  /// `program` is put at `code`.
  explicit Guest(const Import& import, const std::vector<std::uint8_t>& program = {},
                 std::uint16_t fpu_control = 0x027F)
      : image(make_image(import, program)) {
    map_system(memory, arena);
    map_image(memory, arena, image);
    caller.emplace(memory, arena, image, Machine::Options{fpu_control, &trace});
  }
  explicit Guest(const char* name, const char* library = "msvcrt.dll")
      : Guest(Import{library, name}) {}

  /// Puts bytes in the data section, and gives their address.
  std::uint32_t place(const void* bytes, std::size_t size) {
    memory.set(free_, bytes, static_cast<std::uint32_t>(size));
    return std::exchange(free_, free_ + round_up(static_cast<std::uint32_t>(size) + 1, 16)).value;
  }
  std::uint32_t text(const std::string& text) { return place(text.c_str(), text.size() + 1); }
  std::uint32_t text(const std::u16string& text) {
    return place(text.c_str(), 2 * text.size() + 2);
  }
  /// Room that is full of '#', with a terminator after it.
  std::uint32_t room(std::size_t size) { return text(std::string(size, '#')); }
  [[nodiscard]] std::string text_at(std::uint32_t address) const {
    return reinterpret_cast<const char*>(memory.at(Address{address}));
  }

  /// Runs from `entry` with these dwords on the stack. `prepare` may set up the machine first.
  const Stop& run(Address entry, const std::vector<std::uint32_t>& words, auto prepare) {
    const std::vector<Shape> shapes(words.size(), {Shape::Kind::integer, 4});
    trace.clear();
    caller->machine.budget = 1'000'000;
    caller->machine.begin(0xDEADBEEF, true);
    prepare(caller->machine);
    return caller->call(entry, lay_out(cdecl, shapes, {}), words.data());
  }
  const Stop& run(Address entry, const std::vector<std::uint32_t>& words) {
    return run(entry, words, [](Machine&) {});
  }
  const Stop& try_call(const std::vector<std::uint32_t>& words) { return run(import(), words); }
  /// Calls the import, which must return, and gives EAX.
  std::int32_t call(const std::vector<std::uint32_t>& words) {
    const Stop& stop = try_call(words);
    EXPECT_EQ(stop.kind, Stop::Kind::returned) << describe(stop);
    return static_cast<std::int32_t>(caller->machine.get(eax));
  }
  [[nodiscard]] Address import() const { return arena.import_thunk(0); }

  Image image;
  Arena arena{code};
  Memory memory;
  Trace trace;
  std::optional<Caller> caller;

 private:
  static Image make_image(Import import, const std::vector<std::uint8_t>& program) {
    import.slot = import_slot;
    Image made{.name = "guest.exe", .base = 0x400000, .preferred_base = 0x400000};
    made.bytes.resize(3 * page_size);
    std::ranges::copy(program, made.bytes.begin() + page_size);
    made.sections = {{".text", {code, data}, false, true},
                     {".data", {data, data + page_size}, true, false}};
    made.imports = {import};
    return made;
  }

  Address free_ = data;
};

}  // namespace doppel::emu
