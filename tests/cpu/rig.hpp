#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "emu/cpu/machine.hpp"
#include "emu/decode/control_flow.hpp"
#include "emu/windows/process.hpp"

namespace doppel::emu {

using Code = std::vector<std::uint8_t>;

/// "31C0 C3". Spaces are for the reader.
inline Code from_hex(std::string_view hex) {
  std::string digits(hex);
  std::erase(digits, ' ');
  Code bytes;
  for (std::size_t at = 0; at < digits.size(); at += 2) {
    bytes.push_back(static_cast<std::uint8_t>(std::stoi(digits.substr(at, 2), nullptr, 16)));
  }
  return bytes;
}

/// Seeded draws that are the same with every standard library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  std::uint32_t below(std::size_t bound) { return static_cast<std::uint32_t>(bits() % bound); }
  bool one_in(std::uint32_t odds) { return below(odds) == 0; }
  template <class Items>
  auto pick(const Items& items) {
    return items[below(items.size())];
  }
  /// Small, near a power of two or its negative, or random.
  std::uint32_t integer() {
    const std::uint32_t near = below(5) - 2;
    switch (below(5)) {
      case 0: return near;
      case 1: return below(40) - 4;
      case 2: return (0x80U << 8 * below(4) << below(2)) + near;
      case 3: return (one_in(2) ? 1U : ~0U) * (1U << below(32)) + near;
      default: return static_cast<std::uint32_t>(bits());
    }
  }

 private:
  std::mt19937_64 engine_;
};

/// A machine with a page of code and a page of data.
struct Rig {
  static constexpr Address entry = 0x401000;
  static constexpr Address data = 0x500000;

  explicit Rig(Machine::Options options = {}) : machine(mapped(memory), arena, options) {}

  void load(const Code& code) { machine.replace_code(entry, code); }
  void load(std::string_view hex) { load(from_hex(hex)); }

  /// Begins a case, with a return address on the stack.
  void begin(std::uint32_t garbage = 0x12345678) {
    machine.budget = 2000;
    machine.begin(garbage);
    const Address top = arena.stack().end - 0x100;
    memory.write_scratch(top, arena.return_thunk());
    machine.set(Register::esp, top.value);
  }
  Stop call(std::uint32_t eax = 0, std::uint32_t ecx = 0) {
    begin();
    machine.set(Register::eax, eax);
    machine.set(Register::ecx, ecx);
    return machine.run(entry);
  }

  static Memory& mapped(Memory& memory) {
    map_system(memory, arena);
    memory.map({entry, entry + page_size}, Memory::readable | Memory::executable);
    memory.map({data, data + page_size}, Memory::readable | Memory::scratch);
    return memory;
  }

  static constexpr Arena arena{entry};
  Memory memory;
  Machine machine;
};

inline ControlFlow flow_of(const Code& code) {
  Image image{.base = Rig::entry, .bytes = code};
  image.sections.push_back({.range = image.range(), .executable = true});
  return follow(image, Rig::entry);
}

}  // namespace doppel::emu
