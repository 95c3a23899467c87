#include "emu/cpu/repairs.hpp"

#include <algorithm>
#include <cmath>

#include "emu/cpu/lookahead.hpp"
#include "emu/cpu/refusals.hpp"

namespace doppel::emu {
namespace {

/// Does the x87 instruction D9 `Second` on the host.
template <std::uint8_t Second>
void compute_on_host(RepairRun& run) {
  X87State state = read_x87(run.engine);
  const std::uint32_t top = x87_top(state.status);
  run_x87<0xD9, Second>(state);
  // After a pop, ST(1) is a value that was never read.
  write_x87(run.engine, state, x87_top(state.status) == (top + 1) % 8 ? 1 : 2);
}

template <std::uint8_t Second>
constexpr Repair on_host{.before = compute_on_host<Second>, .replaces = true};

void publish_exceptions(RepairRun& run) { run.engine.publish_exceptions(); }

void adopt_x87_exceptions(RepairRun& run) { run.engine.adopt_exceptions(UC_X86_REG_FPSW); }

void save_x87(RepairRun& run) { run.saved = read_x87(run.engine); }

void save_x87_near_overflow(RepairRun& run) {
  const long double limit = std::ldexp(1.0L, 8 * run.instruction->operands[0].size - 1) - 1;
  const bool fits = std::fabs(run.engine.get<long double>(UC_X86_REG_ST0)) < limit;
  if (!fits) save_x87(run);
}

/// Unicorn has made the store, so it cannot fault. This makes it again from the saved state.
template <std::uint8_t Opcode, std::uint8_t Field>
void store_again(RepairRun& run) {
  if (!run.saved) return;
  constexpr std::uint8_t at_rdi = 7;
  run_x87<Opcode, Field << 3 | at_rdi>(
      *run.saved, run.memory.at(run.engine.address_of(run.instruction->operands[0])));
  write_x87(run.engine, *run.saved, 0);
}

/// Of a number that does not fit, hardware stores the most negative one and notes an invalid
/// operation. Unicorn does both only for `fist` and `fistp` of 4 or 8 bytes.
Repair integer_store(const Instruction& instruction) {
  const std::uint32_t size = instruction.operands[0].size;
  Repair repair{.before = save_x87_near_overflow};
  if (instruction.op == Op::fisttp) {
    if (size == 2) repair.after = store_again<0xDF, 1>;
    if (size == 4) repair.after = store_again<0xDB, 1>;
    if (size == 8) repair.after = store_again<0xDD, 1>;
    return repair;
  }
  repair.after = instruction.op == Op::fist ? store_again<0xDF, 2> : store_again<0xDF, 3>;
  return size == 2 ? repair : Repair{};
}

void restore_x87(RepairRun& run) { write_x87(run.engine, *run.saved, 0); }

void reset_x87_top(RepairRun& run) {
  constexpr std::uint32_t top = 0x3800;
  run.engine.set(UC_X86_REG_FPSW, run.engine.get<std::uint32_t>(UC_X86_REG_FPSW) & ~top);
}

void mask_x87_exceptions(RepairRun& run) {
  run.engine.set(UC_X86_REG_FPCW,
                 run.engine.get<std::uint32_t>(UC_X86_REG_FPCW) | all_x87_exceptions);
}

void clear_other_flags(RepairRun& run) {
  run.engine.set(UC_X86_REG_EFLAGS,
                 run.engine.eflags() & ~(flag::overflow | flag::sign | flag::adjust));
}

/// Unicorn runs the guest as a kernel, in which `popf` changes more than it does in a program.
void undo_privileged_flags(RepairRun& run) {
  constexpr std::uint32_t single_step_or_alignment_check = 0x40100;
  constexpr std::uint32_t io_privilege = 0x3000;
  const std::uint32_t eflags = run.engine.eflags();
  if ((eflags & single_step_or_alignment_check) != 0) {
    run.stop = unsupported_because(Stop::Reason::mode, *run.instruction);
  }
  run.engine.set(UC_X86_REG_EFLAGS, (eflags & ~io_privilege) | Engine::fixed_flags);
}

/// Unicorn applies flush-to-zero to the x87 in place of SSE, and denormals-are-zero to only some
/// instructions. Hardware faults on any of the high bits.
void adopt_mxcsr(RepairRun& run) {
  run.engine.adopt_exceptions(UC_X86_REG_MXCSR);
  constexpr std::uint32_t denormals_are_zero = 0x40;
  constexpr std::uint32_t flush_to_zero_and_above = 0xFFFF8000;
  const auto mxcsr = run.engine.get<std::uint32_t>(UC_X86_REG_MXCSR);
  if ((mxcsr & (denormals_are_zero | flush_to_zero_and_above)) != 0) {
    run.stop = unsupported_because(Stop::Reason::mode, *run.instruction);
  }
}

void save_mxcsr(RepairRun& run) {
  run.engine.publish_exceptions();
  run.saved_flags = run.engine.get<std::uint32_t>(UC_X86_REG_MXCSR);
}

void restore_inexact(RepairRun& run) {
  constexpr std::uint32_t inexact = 0x20;
  run.engine.publish_exceptions();
  run.engine.set(UC_X86_REG_MXCSR, (run.engine.get<std::uint32_t>(UC_X86_REG_MXCSR) & ~inexact) |
                                       (run.saved_flags & inexact));
  run.engine.adopt_exceptions(UC_X86_REG_MXCSR);
}

void save_eflags(RepairRun& run) { run.saved_flags = run.engine.eflags(); }

void restore_all_but_zero(RepairRun& run) {
  run.engine.set(UC_X86_REG_EFLAGS,
                 (run.saved_flags & ~flag::zero) | (run.engine.eflags() & flag::zero));
}

/// With one register as both operands, the two halves of a horizontal sum are equal. Unicorn gets
/// the first right, and computes the second from it.
void repeat_low_half(RepairRun& run) {
  const int target = UC_X86_REG_XMM0 + run.instruction->operands[0].number;
  const std::uint64_t low = run.engine.get<std::array<std::uint64_t, 2>>(target)[0];
  run.engine.set(target, std::array{low, low});
}

}  // namespace

Repair repair_for(const Instruction& instruction, CodeCopy& code) {
  switch (instruction.op) {
    // Unicorn computes these as doubles, or ignores the rounding mode.
    case Op::fldl2t: return on_host<0xE9>;
    case Op::fldl2e: return on_host<0xEA>;
    case Op::fldpi: return on_host<0xEB>;
    case Op::fldlg2: return on_host<0xEC>;
    case Op::fldln2: return on_host<0xED>;
    case Op::f2xm1: return on_host<0xF0>;
    case Op::fyl2x: return on_host<0xF1>;
    case Op::fptan: return on_host<0xF2>;
    case Op::fpatan: return on_host<0xF3>;
    case Op::fxtract: return on_host<0xF4>;
    case Op::fprem1: return on_host<0xF5>;
    case Op::fprem: return on_host<0xF8>;
    case Op::fyl2xp1: return on_host<0xF9>;
    case Op::fsincos: return on_host<0xFB>;
    case Op::fscale: return on_host<0xFD>;
    case Op::fsin: return on_host<0xFE>;
    case Op::fcos: return on_host<0xFF>;

    case Op::fist:
    case Op::fistp:
    case Op::fisttp: return integer_store(instruction);
    case Op::fbstp: return {save_x87, store_again<0xDF, 6>};

    // Whatever reads or clears the exception flags has to find them up to date.
    case Op::fnstsw:
      if (instruction.operands[0].kind == Operand::Kind::general_register &&
          !may_use_exception_flags(code, instruction)) {
        return {};
      }
      return {publish_exceptions};
    case Op::stmxcsr: return {publish_exceptions};
    case Op::fnstenv: return {publish_exceptions, mask_x87_exceptions};
    case Op::fnsave: return {publish_exceptions, adopt_x87_exceptions};
    case Op::fnclex:
    case Op::fninit:
    case Op::fldenv:
    case Op::frstor: return {.after = adopt_x87_exceptions};
    case Op::ldmxcsr: return {.after = adopt_mxcsr};
    case Op::roundss:
    case Op::roundsd:
    case Op::roundps:
    case Op::roundpd: {
      constexpr std::uint32_t quietly = 8;
      return (instruction.operands[2].value & quietly) != 0 ? Repair{save_mxcsr, restore_inexact}
                                                            : Repair{};
    }

    case Op::emms: return {reset_x87_top};
    case Op::cvtpi2ps:
    case Op::cvtpi2pd:
      // From memory they use no MMX register, and leave the x87 alone.
      return instruction.operands[1].kind == Operand::Kind::memory ? Repair{save_x87, restore_x87}
                                                                   : Repair{};

    case Op::fcomi:
    case Op::fcomip:
    case Op::fucomi:
    case Op::fucomip:
      return may_use_cleared_flags(code, instruction) ? Repair{.after = clear_other_flags}
                                                      : Repair{};
    case Op::cmpxchg8b:
      return {.before = save_eflags, .after = restore_all_but_zero, .reads_eflags = true};
    case Op::popf: return {.after = undo_privileged_flags};

    case Op::phaddw:
    case Op::phaddd:
    case Op::phaddsw:
    case Op::phsubw:
    case Op::phsubd:
    case Op::phsubsw:
      return instruction.operands[0].same_as(instruction.operands[1])
                 ? Repair{.after = repeat_low_half}
                 : Repair{};
    default: return {};
  }
}

const Operand* aligned_operand_of(const Instruction& instruction) {
  if (instruction.is(Op::movups, Op::movupd, Op::movdqu, Op::lddqu)) return nullptr;
  const auto found = std::ranges::find_if(instruction.operands, [](const Operand& operand) {
    return operand.kind == Operand::Kind::memory && operand.size == 16;
  });
  return found == instruction.operands.end() ? nullptr : &*found;
}

void check_alignment(RepairRun& run) {
  const Address address = run.engine.address_of(*aligned_operand_of(*run.instruction));
  if (address.value % 16 == 0) return;
  run.stop = {
      .kind = Stop::Kind::exception, .tag = Stop::misaligned, .at = run.instruction->address};
}

}  // namespace doppel::emu
