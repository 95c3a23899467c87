#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <unordered_map>

#include "emu/cpu/code_copy.hpp"
#include "emu/cpu/repairs.hpp"
#include "emu/cpu/stop.hpp"

namespace doppel::emu {

/// An address at which the host steps in: to stop, to repair an instruction, or for the sake of the
/// repair of one nearby.
struct Breakpoint {
  Address address;
  /// The code has a `ret` here instead, by which the host sends the machine anywhere.
  std::optional<Stop> stop;
  const Instruction* instruction = nullptr;  ///< The one to repair or check.
  Repair repair;
  bool checks_alignment = false;
  std::uint16_t index = 0;  ///< Among those that were asked for with `intercept`.
  /// It can be reached inside a block, so it has a hook of its own. The block hook sees the others.
  bool hooked = false;
};

/// Reads every block once before it runs, and sets a breakpoint on each instruction that cannot be
/// left to Unicorn.
class Inspector {
 public:
  Inspector(const Memory& memory, const Arena& arena, const Engine& engine);

  /// The word that the return thunk jumps through.
  [[nodiscard]] Address mailbox() const { return arena_.cpu_page().begin + 0x100; }

  void intercept(const Stop& stop);
  [[nodiscard]] const Breakpoint& intercepted(std::uint16_t index) const { return asked_[index]; }
  [[nodiscard]] Breakpoint* breakpoint_at(Address address);
  /// Removes the breakpoints that `inspect` set, and has it read every block again.
  void forget_inspections();

  struct Inspection {
    /// These need hooks, and the block then has to be translated again.
    std::vector<Breakpoint*> unhooked;
    std::vector<const Instruction*> selections;
    bool changed_bytes = false;  ///< For this reason too.
  };
  /// Finds nothing in a block that it has read before.
  Inspection inspect(AddressRange block);
  /// Code that has run and that the guest has since overwritten.
  [[nodiscard]] std::optional<Address> overwritten() const;

  CodeCopy code;

  // What the code that has been read so far can do. The machine saves work where it cannot.
  bool uses_fpu = false;
  bool sets_float_modes = false;
  bool sets_direction = false;
  /// Leave a segment register, or flags of its own choice, changed.
  bool changes_modes = false;

 private:
  Breakpoint& hook_at(Address address, Inspection& inspection);
  void note_effects(const Instruction& instruction);

  const Memory& memory_;
  Arena arena_;
  std::deque<Breakpoint> asked_;
  std::deque<Breakpoint> found_;
  std::unordered_map<std::uint32_t, Breakpoint*> by_address_;
  std::map<Address, Address> inspected_;  ///< Each block's start and end.
};

}  // namespace doppel::emu
