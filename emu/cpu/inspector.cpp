#include "emu/cpu/inspector.hpp"

#include <algorithm>

#include "emu/cpu/refusals.hpp"

namespace doppel::emu {
namespace {

constexpr std::array<std::uint8_t, 1> return_instruction{0xC3};
constexpr std::uint8_t nop = 0x90;

/// The addresses within one block that are known to be multiples of 16, since a check of them has
/// passed. SSE code uses few pointers many times, so this saves most checks.
class AlignedAddresses {
 public:
  /// Call it for each instruction in turn.
  bool needs_check(const Instruction& instruction) {
    const Operand* operand = aligned_operand_of(instruction);
    const bool needed = operand != nullptr && !is_known(*operand);
    if (needed) checked_.push_back(operand);
    const auto changes = [&](std::optional<Register> reg) {
      return reg && (instruction.writes & state_of(*reg)) != 0;
    };
    std::erase_if(checked_, [&](const Operand* known) {
      return changes(known->base) || changes(known->index);
    });
    return needed;
  }

 private:
  [[nodiscard]] bool is_known(const Operand& operand) const {
    if (!operand.base && !operand.index) return operand.value % 16 == 0;
    return std::ranges::any_of(checked_, [&](const Operand* known) {
      return known->base == operand.base && known->index == operand.index &&
             known->scale == operand.scale && known->value % 16 == operand.value % 16;
    });
  }

  std::vector<const Operand*> checked_;
};

}  // namespace

Inspector::Inspector(const Memory& memory, const Arena& arena, const Engine& engine)
    : code(memory, arena, engine), memory_(memory), arena_(arena) {
  intercept({.kind = Stop::Kind::returned, .at = arena.return_thunk()});
  // cmp eax, ecx; jmp [mailbox]. The compare puts garbage in the flags.
  std::array<std::uint8_t, 8> thunk{0x39, 0xC8, 0xFF, 0x25};
  const Address target = mailbox();
  std::memcpy(&thunk[4], &target, sizeof target);
  code.patch(arena.return_thunk(), thunk);
}

void Inspector::intercept(const Stop& stop) {
  Breakpoint*& breakpoint = by_address_[stop.at.value];
  if (breakpoint == nullptr) {
    const auto index = static_cast<std::uint16_t>(asked_.size());
    breakpoint = &asked_.emplace_back(Breakpoint{.address = stop.at, .index = index});
  }
  breakpoint->stop = stop;
  code.patch(stop.at, return_instruction);
}

Breakpoint* Inspector::breakpoint_at(Address address) {
  const auto found = by_address_.find(address.value);
  return found == by_address_.end() ? nullptr : found->second;
}

void Inspector::forget_inspections() {
  for (const Breakpoint& breakpoint : found_) {
    by_address_.erase(breakpoint.address.value);
    if (breakpoint.stop) code.unpatch({breakpoint.address, breakpoint.address + 1});
    if (breakpoint.repair.replaces)
      code.unpatch({breakpoint.address, breakpoint.instruction->next()});
  }
  found_.clear();
  inspected_.clear();
  for (Breakpoint& breakpoint : asked_) breakpoint.hooked = false;
}

Breakpoint& Inspector::hook_at(Address address, Inspection& inspection) {
  Breakpoint*& breakpoint = by_address_[address.value];
  if (breakpoint == nullptr) breakpoint = &found_.emplace_back(Breakpoint{.address = address});
  if (!breakpoint->hooked) inspection.unhooked.push_back(breakpoint);
  return *breakpoint;
}

void Inspector::note_effects(const Instruction& instruction) {
  uses_fpu |= instruction.uses_fpu;
  sets_float_modes |= instruction.is(Op::fldcw, Op::fninit, Op::fldenv, Op::fnstenv, Op::frstor,
                                     Op::fnsave, Op::ldmxcsr);
  sets_direction |= instruction.op == Op::std;
  changes_modes |= instruction.op == Op::popf ||
                   std::ranges::any_of(instruction.operands, [](const Operand& operand) {
                     return operand.written && operand.bank == Operand::Bank::segment;
                   });
}

Inspector::Inspection Inspector::inspect(AddressRange block) {
  if (arena_.thunks().contains(block.begin) || inspected_.contains(block.begin)) return {};
  Inspection inspection;
  AlignedAddresses aligned;
  for (Address address = block.begin; address < block.end;) {
    if (const Breakpoint* known = breakpoint_at(address); known != nullptr && known->stop) {
      if (address != block.begin) hook_at(address, inspection);
      break;
    }
    const Instruction* instruction = code.instruction_at(address);
    if (const std::optional<Stop> refusal = refusal_of(instruction, address)) {
      hook_at(address, inspection).stop = refusal;
      code.patch(address, return_instruction);
      inspection.changed_bytes = true;
      break;
    }
    // The block was translated from other bytes, so it may not end where it seems to.
    if (code.reveal(*instruction)) return {inspection.unhooked, {}, true};
    note_effects(*instruction);
    if (instruction->selects()) inspection.selections.push_back(instruction);
    if (aligned.needs_check(*instruction)) {
      Breakpoint& breakpoint = hook_at(address, inspection);
      breakpoint.instruction = instruction;
      breakpoint.checks_alignment = true;
    }
    if (const Repair repair = repair_for(*instruction, code)) {
      Breakpoint& breakpoint = hook_at(address, inspection);
      if (repair.replaces && !breakpoint.repair) {
        code.patch(address, std::vector(instruction->size, nop));
        inspection.changed_bytes = true;
      }
      breakpoint.instruction = instruction;
      breakpoint.repair = repair;
      if (repair.after != nullptr) hook_at(instruction->next(), inspection);
      for (Address at = block.begin; repair.reads_eflags && at < address;
           at = code.instruction_at(at)->next()) {
        hook_at(at, inspection);
      }
    }
    address = instruction->next();
  }
  inspected_[block.begin] = block.end;
  return inspection;
}

std::optional<Address> Inspector::overwritten() const {
  std::vector<std::uint8_t> changes;
  for (const auto& [begin, end] : inspected_) {
    memory_.log_changes({begin, end}, changes);
    if (!changes.empty()) return begin;
  }
  return {};
}

}  // namespace doppel::emu
