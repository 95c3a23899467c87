#include <algorithm>
#include <cstring>

#include "tests/cpu/trial.hpp"

namespace doppel::emu {
namespace {

std::uint32_t shift_count(const Instruction& instruction, const CpuState& before) {
  const Operand& count = instruction.operands.back();
  if (instruction.operands.size() == 1) return 1;
  return (count.kind == Operand::Kind::immediate ? count.value : before.registers[1]) % 32;
}

std::uint32_t undefined_flags(const Instruction& instruction, const CpuState& before) {
  using namespace flag;
  const auto is = [&](auto... ops) { return instruction.is(ops...); };
  if (is(Op::and_, Op::or_, Op::xor_, Op::test)) return adjust;
  if (is(Op::mul, Op::imul)) return sign | zero | adjust | parity;
  if (is(Op::div, Op::idiv)) return arithmetic;
  if (is(Op::bt, Op::btc, Op::btr, Op::bts)) return overflow | sign | adjust | parity;
  if (is(Op::bsf, Op::bsr)) return arithmetic & ~zero;
  if (is(Op::lzcnt, Op::tzcnt)) return arithmetic & ~(zero | carry);
  if (is(Op::daa, Op::das)) return overflow;
  if (is(Op::aaa, Op::aas)) return overflow | sign | zero | parity;
  if (is(Op::aam, Op::aad)) return overflow | adjust | carry;
  const bool rotates = is(Op::rol, Op::ror, Op::rcl, Op::rcr);
  if (!rotates && !is(Op::shl, Op::shr, Op::sar, Op::shld, Op::shrd)) return 0;
  const std::uint32_t count = shift_count(instruction, before);
  if (count == 0) return 0;
  const std::uint32_t flags = count == 1 ? 0 : overflow;
  if (rotates) return flags;
  const bool too_far = count >= 8U * instruction.operands[0].size && !is(Op::sar);
  return flags | adjust | (too_far ? carry : 0);
}

/// The condition codes that the instruction defines, and that doppel keeps.
std::uint32_t defined_codes(const Instruction& instruction) {
  constexpr std::uint32_t c2 = 0x400;
  constexpr std::uint32_t all = 0x4700;
  constexpr std::uint32_t all_but_c1 = 0x4500;
  if (group_of(instruction.op) != OpGroup::x87) return all;
  if (instruction.is(Op::fxam, Op::fprem, Op::fprem1, Op::fninit, Op::fldenv, Op::frstor,
                     Op::fnsave))
    return all;
  if (instruction.is(Op::fsin, Op::fcos, Op::fsincos, Op::fptan)) return c2;
  return instruction.compares_into_status() ? all_but_c1 : 0;
}

void clear_x87(const Instruction& instruction, X87State& x87) {
  constexpr std::uint32_t top_and_exceptions = 0x38FD;  // Without the one for a denormal operand.
  x87.control &= 0x1F3F;
  x87.status &= top_and_exceptions | defined_codes(instruction);
  x87.tags &= 0xFFFF;
  x87.last_instruction = {};
  for (std::uint32_t index = 0; index < 8; ++index) {
    const std::uint32_t tag = x87.tags >> 2 * ((x87_top(x87.status) + index) % 8) & 3;
    if (tag == 3) x87.stack[index] = {};
  }
  if (!std::ranges::contains(instruction.operands, Operand::Bank::mmx, &Operand::bank)) return;
  // Hardware gives an MMX register the exponent of a NaN, and tags that follow from it.
  for (std::uint32_t index = 0; index < 8; ++index) {
    x87.stack[index][8] = x87.stack[index][9] = 0;
    if ((x87.tags >> 2 * index & 3) != 3) x87.tags &= ~(3U << 2 * index);
  }
}

Address address_in(const CpuState& state, const Operand& operand) {
  const auto value_of = [&](std::optional<Register> reg) {
    return reg ? state.registers[std::to_underlying(*reg)] : 0;
  };
  return Address{operand.value + value_of(operand.base) + value_of(operand.index) * operand.scale};
}

}  // namespace

void clear_undefined(const Instruction& instruction, const CpuState& before, CpuState& after) {
  after.eflags &= ~undefined_flags(instruction, before);
  constexpr std::uint32_t denormal_operand = 2;
  after.mxcsr &= ~denormal_operand;
  clear_x87(instruction, after.x87);
  if (instruction.operands.empty()) return;
  const Operand& target = instruction.operands[0];
  const auto memory = [&] {
    return &after.memory[address_in(before, target) - Rig::data - offsetof(CpuState, memory)];
  };
  const bool in_memory = target.kind == Operand::Kind::memory;
  if (instruction.is(Op::shld, Op::shrd) && shift_count(instruction, before) > 8U * target.size) {
    after.eflags &= ~flag::arithmetic;
    std::memset(in_memory ? static_cast<void*>(memory()) : &after[target.reg], 0, target.size);
  }
  if (instruction.op == Op::fistp && target.size == 8) {
    constexpr std::uint32_t invalid_operation = 1;
    long double stored = 0;
    std::memcpy(&stored, before.x87.stack[0].data(), before.x87.stack[0].size());
    if (stored == -0x1p63L) after.x87.status &= ~invalid_operation;
  }
  if (instruction.is(Op::fnstenv, Op::fnsave)) {
    const std::size_t size =
        instruction.op == Op::fnsave ? sizeof(X87State) : offsetof(X87State, stack);
    X87State stored{};
    std::memcpy(&stored, memory(), size);
    clear_x87({}, stored);
    std::memcpy(memory(), &stored, size);
  }
}

}  // namespace doppel::emu
