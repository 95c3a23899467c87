#include "emu/decode/instruction.hpp"

#include <algorithm>
#include <string_view>
#include <tuple>

namespace doppel::emu {

bool Operand::same_as(const Operand& other) const {
  const auto identity = [](const Operand& operand) {
    return std::tie(operand.kind, operand.size, operand.reg, operand.high_byte, operand.bank,
                    operand.number, operand.value, operand.base, operand.index, operand.scale,
                    operand.in_fs);
  };
  return identity(*this) == identity(other);
}

bool Instruction::selects() const {
  return is(Op::setcc, Op::cmovcc, Op::fcmovcc, Op::sbb) ||
         (op == Op::adc &&
          (operands[1].kind == Operand::Kind::immediate || operands[1].same_as(operands[0])));
}

bool Instruction::compares_into_status() const {
  return is(Op::fcom, Op::fcomp, Op::fcompp, Op::fucom, Op::fucomp, Op::fucompp, Op::ficom,
            Op::ficomp, Op::ftst);
}

bool Instruction::compares_into_flags() const {
  return is(Op::fcomi, Op::fcomip, Op::fucomi, Op::fucomip, Op::comiss, Op::comisd, Op::ucomiss,
            Op::ucomisd);
}

bool Instruction::loads_x87() const {
  return is(Op::fld, Op::fild, Op::fbld, Op::fld1, Op::fldz, Op::fldpi, Op::fldl2e, Op::fldl2t,
            Op::fldlg2, Op::fldln2);
}

std::int32_t Instruction::x87_change() const {
  if (loads_x87() || is(Op::fptan, Op::fsincos, Op::fxtract)) return 1;
  if (is(Op::fcompp, Op::fucompp)) return -2;
  const bool pops = is(Op::fstp, Op::fistp, Op::fisttp, Op::fbstp, Op::faddp, Op::fsubp, Op::fsubrp,
                       Op::fmulp, Op::fdivp, Op::fdivrp, Op::fcomp, Op::fucomp, Op::ficomp,
                       Op::fcomip, Op::fucomip, Op::ffreep, Op::fpatan, Op::fyl2x, Op::fyl2xp1);
  return pops ? -1 : 0;
}

bool Instruction::accesses_real() const {
  const bool takes_integers =
      group_of(op) == OpGroup::packed_integer ||
      is(Op::fild, Op::fist, Op::fistp, Op::fisttp, Op::fiadd, Op::fisub, Op::fisubr, Op::fimul,
         Op::fidiv, Op::fidivr, Op::ficom, Op::ficomp, Op::cvtsi2ss, Op::cvtsi2sd, Op::cvtdq2pd,
         Op::cvtpi2ps, Op::cvtpi2pd, Op::ldmxcsr, Op::stmxcsr);
  return uses_fpu && !takes_integers && std::ranges::any_of(operands, [](const Operand& operand) {
           return operand.kind == Operand::Kind::memory && (operand.size == 4 || operand.size == 8);
         });
}

bool Instruction::is_padding() const {
  if (is(Op::nop, Op::fnop)) return true;
  if (op == Op::lea) {
    const Operand& source = operands[1];
    return source.base == operands[0].reg && !source.index && source.value == 0;
  }
  return is(Op::mov, Op::xchg) && operands[0].same_as(operands[1]);
}

std::span<const std::uint8_t> prefixes_of(std::span<const std::uint8_t> code) {
  constexpr std::string_view prefixes = "\x26\x2E\x36\x3E\x64\x65\x66\x67\xF0\xF2\xF3";
  return {code.begin(), std::ranges::find_if_not(code, [&](std::uint8_t byte) {
            return prefixes.contains(static_cast<char>(byte));
          })};
}

}  // namespace doppel::emu
