#pragma once

#include <cstdint>

#include "emu/decode/instruction.hpp"

namespace doppel::emu {

class Engine;

/// An x87 instruction that Unicorn computes unlike hardware, and how to put it right.
struct X87Repair {
  /// Runs just before the instruction; null if the instruction needs no repair.
  void (*apply)(const Engine&) = nullptr;
  /// If so, `apply` does the whole job on the host's FPU and the instruction must not run.
  bool replaces = false;
};

X87Repair repair_for(const Instruction& instruction);

/// Stores `value` as `fstp` would under `control`, in 4, 8 or 10 bytes.
void store_x87(long double value, std::uint16_t control, std::uint32_t size, std::uint8_t* bytes);

}  // namespace doppel::emu
