#include "emu/cpu/refusals.hpp"

#include <utility>

namespace doppel::emu {
namespace {

/// Hardware takes `lock` only on these, with memory as the target. So it does on `neg`, but Unicorn
/// then computes the flags from the wrong value.
bool may_be_locked(const Instruction& instruction) {
  return instruction.is(Op::add, Op::adc, Op::sub, Op::sbb, Op::and_, Op::or_, Op::xor_, Op::inc,
                        Op::dec, Op::not_, Op::xadd, Op::xchg, Op::cmpxchg, Op::cmpxchg8b, Op::btc,
                        Op::btr, Op::bts) &&
         instruction.operands[0].kind == Operand::Kind::memory;
}

/// Unicorn does not switch the x87 to MMX for the operations that SSSE3 added.
bool is_late_mmx(const Instruction& instruction) {
  return instruction.is(Op::pshufb, Op::palignr, Op::pmaddubsw, Op::pmulhrsw, Op::pabsb, Op::pabsw,
                        Op::pabsd, Op::psignb, Op::psignw, Op::psignd, Op::phaddw, Op::phaddd,
                        Op::phaddsw, Op::phsubw, Op::phsubd, Op::phsubsw) &&
         instruction.operands[0].bank == Operand::Bank::mmx;
}

/// Unicorn takes the number of bytes that `ret` pops to be signed.
bool pops_too_much(const Instruction& instruction) {
  return instruction.op == Op::ret && !instruction.operands.empty() &&
         instruction.operands[0].value >= 0x8000;
}

}  // namespace

Stop unsupported_because(Stop::Reason reason, const Instruction& instruction) {
  Stop stop{.kind = Stop::Kind::unsupported,
            .tag = std::to_underlying(reason),
            .at = instruction.address};
  const std::string name = (instruction.locked ? "lock " : "") + instruction.mnemonic;
  name.copy(stop.mnemonic.data(), stop.mnemonic.size() - 1);
  return stop;
}

std::optional<Stop> refusal_of(const Instruction* instruction, Address address) {
  using enum Stop::Reason;
  if (instruction == nullptr) return unsupported_because(undecodable, {.address = address});
  if (instruction->privileged) {
    return Stop{.kind = Stop::Kind::exception, .tag = Stop::general_protection, .at = address};
  }
  if (instruction->varies) return unsupported_because(varies, *instruction);
  if (instruction->op == Op::unknown || is_late_mmx(*instruction) || pops_too_much(*instruction) ||
      (instruction->locked && !may_be_locked(*instruction))) {
    return unsupported_because(inexact, *instruction);
  }
  return {};
}

}  // namespace doppel::emu
