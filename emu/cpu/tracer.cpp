#include "emu/cpu/tracer.hpp"

#include <algorithm>
#include <cstring>

namespace doppel::emu {

Tracer::Tracer(Trace& trace, Engine& engine, const Memory& memory)
    : trace_(trace), engine_(engine), memory_(memory) {
  engine.hook(UC_HOOK_MEM_READ | UC_HOOK_MEM_WRITE, &on_access, this);
}

void Tracer::begin_step(const Instruction* instruction, bool replaced) {
  in_step_ = instruction != nullptr;
  if (!in_step_) return;
  filler_ = replaced ? AddressRange{instruction->address + 1, instruction->next()} : AddressRange{};
  trace_.complete &= trace_.steps.size() < trace_.step_limit;
  if (!trace_.complete) return;
  Step& step = trace_.steps.emplace_back(
      Step{.instruction = instruction,
           .eflags = engine_.eflags(),
           .first_access = static_cast<std::uint32_t>(trace_.accesses.size())});
  for (std::size_t index = 0; index < step.registers.size(); ++index) {
    step.registers[index] = static_cast<std::uint32_t>(engine_.registers()[index]);
  }
  if (instruction->uses_fpu) step.floats = engine_.float_operands(*instruction);
}

void Tracer::on_access(uc_engine*, uc_mem_type type, std::uint64_t at, int size,
                       std::int64_t written, void* data) {
  Tracer& self = *static_cast<Tracer*>(data);
  if (!self.in_step_) return;
  const Address address{static_cast<std::uint32_t>(at)};
  Access access{{address, address + static_cast<std::uint32_t>(size)}, type == UC_MEM_WRITE};
  if (Supplier* supplier = self.memory_.supplier) supplier->supply(access.range, access.write);
  const void* value = access.write ? static_cast<void*>(&written) : self.memory_.at(address);
  std::memcpy(&access.value, value, std::min<std::size_t>(access.range.size(), 8));
  self.trace_.add_access(access);
}

}  // namespace doppel::emu
