#pragma once

/// One instruction, run in a state that is loaded before it and saved after it. The same bytes do
/// that in a machine and on the host.

#include <array>
#include <cstddef>
#include <cstdint>

#include "emu/cpu/host_fpu.hpp"
#include "tests/cpu/forms.hpp"

namespace doppel::emu {

using Vector = std::array<std::uint8_t, 16>;

/// What lies at the start of the data page.
struct CpuState {
  std::array<std::uint32_t, 8> registers;
  std::uint32_t eflags;
  std::uint32_t mxcsr;
  std::uint32_t fell_through;  ///< Set unless the instruction jumped.
  X87State x87;
  std::array<Vector, 8> xmm;
  /// The instruction's memory operands and its stack are in the middle of this.
  alignas(16) std::array<std::uint8_t, 512> memory;

  std::uint32_t& operator[](Register reg) { return registers[std::to_underlying(reg)]; }
  bool operator==(const CpuState&) const = default;
};

struct Trial {
  Code code;  ///< For `Rig::entry`.
  Instruction instruction;
};

/// Fills in the encoding's displacement and immediate. Nothing if that makes it one that is
/// refused.
std::optional<Trial> draw_trial(const Encoding& encoding, Dice& dice);

/// Boundary and random values, with which the instruction stays inside `CpuState::memory`.
CpuState draw_state(const Instruction& instruction, Dice& dice);

/// Clears what the manuals leave undefined after the instruction, and the few things that
/// docs/cpu.md lists as not exact.
void clear_undefined(const Instruction& instruction, const CpuState& before, CpuState& after);

}  // namespace doppel::emu
