#pragma once

/// The host's x87, for what Unicorn computes unlike hardware. The opcodes that run on it are
/// doppel's own constants: no byte of the guest's code does.

#include <array>
#include <cstdint>

namespace doppel::emu {

class Engine;

/// The image that `fnsave` writes.
struct X87State {
  std::uint32_t control, status, tags;
  std::array<std::uint32_t, 4> last_instruction;
  std::array<std::array<std::uint8_t, 10>, 8> stack;

  bool operator==(const X87State&) const = default;
};

inline constexpr std::uint16_t all_x87_exceptions = 0x3F;

/// Which register is ST(0), from the status word.
constexpr std::uint32_t x87_top(std::uint32_t status) { return status >> 11 & 7; }

/// The guest's state with every exception masked. Of the stack, it has ST(0) and ST(1).
X87State read_x87(const Engine& engine);
/// Sets the status, the tags, and as many values as `count` says from ST(0) on.
void write_x87(const Engine& engine, const X87State& state, std::uint32_t count);

/// Runs a two-byte instruction in `state`. If it has a memory operand, that has to be [RDI].
template <std::uint8_t Opcode, std::uint8_t ModRm>
void run_x87(X87State& state, void* operand = nullptr) {
  X87State host;
  asm volatile("fnsave %1\n\tfrstor %0\n\t.byte %c2, %c3\n\tfnsave %0\n\tfrstor %1"
               : "+m"(state), "=m"(host)
               : "i"(Opcode), "i"(ModRm), "D"(operand)
               : "memory");
}

/// Stores `value` as `fstp` would under `control`, in 4, 8 or 10 bytes.
void store_x87(long double value, std::uint16_t control, std::uint32_t size, std::uint8_t* bytes);

}  // namespace doppel::emu
