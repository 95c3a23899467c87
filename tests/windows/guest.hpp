#pragma once

#include <gmock/gmock.h>

#include <bit>
#include <string>
#include <vector>

#include "emu/call/caller.hpp"
#include "emu/support/format.hpp"
#include "emu/windows/process.hpp"

namespace doppel::emu {

inline std::vector<std::uint32_t> words_of(double value) {
  const auto words = std::bit_cast<std::array<std::uint32_t, 2>>(value);
  return {words[0], words[1]};
}

/// A program, and a traced machine to call it with.
class Guest {
 public:
  static constexpr Address data = 0x402000;

  explicit Guest(Image program, std::uint16_t fpu_control = 0x027F) : image(std::move(program)) {
    map_system(memory, arena);
    map_image(memory, arena, image);
    memory.map({data, data + page_size}, Memory::readable | Memory::writable);
    caller.emplace(memory, arena, image, Machine::Options{fpu_control, &trace});
  }
  /// A program that does nothing but import one function.
  explicit Guest(const Import& import, std::uint16_t fpu_control = 0x027F)
      : Guest(make_image(import), fpu_control) {}
  explicit Guest(const char* name, const char* library = "msvcrt.dll")
      : Guest(Import{library, name}) {}

  /// Puts bytes in writable memory, and gives their address.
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
    caller->machine.begin(garbage, true);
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
  /// The same for an export.
  std::int32_t call(const char* name, const std::vector<std::uint32_t>& words) {
    const Stop& stop = run(image.exports.at(name), words);
    EXPECT_EQ(stop.kind, Stop::Kind::returned) << describe(stop);
    return static_cast<std::int32_t>(caller->machine.get(eax));
  }
  [[nodiscard]] Address import() const { return arena.import_thunk(0); }

  std::uint32_t garbage = 0;
  Image image;
  Arena arena{image.base};
  Memory memory;
  Trace trace;
  std::optional<Caller> caller;

 private:
  static Image make_image(Import import) {
    import.slot = 0x400800;
    Image made{.name = "guest.exe", .base = 0x400000, .preferred_base = 0x400000};
    made.bytes.resize(2 * page_size);
    made.sections = {{".text", {0x401000, data}, false, true}};
    made.imports = {import};
    return made;
  }

  Address free_ = data;
};

}  // namespace doppel::emu
