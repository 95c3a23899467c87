#pragma once

#include <optional>

#include "emu/cpu/code_copy.hpp"
#include "emu/cpu/host_fpu.hpp"
#include "emu/cpu/stop.hpp"

namespace doppel::emu {

/// One run of an instruction that is being repaired.
struct RepairRun {
  const Engine& engine;
  const Memory& memory;
  const Instruction* instruction = nullptr;
  std::optional<X87State> saved;  ///< Left by `before` for `after`.
  std::uint32_t saved_flags = 0;  ///< Likewise.
  std::optional<Stop> stop;       ///< Either of them sets it to stop the machine.
};

/// What the host does around an instruction that Unicorn would run unlike hardware.
struct Repair {
  void (*before)(RepairRun&) = nullptr;
  void (*after)(RepairRun&) = nullptr;
  /// If so, `before` does the whole job and the instruction must not run.
  bool replaces = false;
  bool reads_eflags = false;  ///< In `before`, which has a cost: see `Engine::eflags`.

  explicit operator bool() const { return before != nullptr || after != nullptr; }
};

/// False if the instruction needs none.
Repair repair_for(const Instruction& instruction, CodeCopy& code);

/// The memory operand that hardware wants on a multiple of 16, or null. Unicorn does not check.
const Operand* aligned_operand_of(const Instruction& instruction);
/// Stops the machine, as hardware would, if that operand is not.
void check_alignment(RepairRun& run);

}  // namespace doppel::emu
