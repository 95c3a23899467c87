#include <algorithm>
#include <array>

#include "emu/decode/decoding.hpp"
#include "emu/support/words.hpp"

// Capstone's access flags are wrong for many stores, tests and conditional instructions, and its
// implicit registers for a few. Both are derived here from the mnemonic instead.

namespace doppel::emu {
namespace {

constexpr StateSet eax = state_of(Register::eax);
constexpr StateSet ecx = state_of(Register::ecx);
constexpr StateSet edx = state_of(Register::edx);
constexpr StateSet ebx = state_of(Register::ebx);
constexpr StateSet esp = state_of(Register::esp);
constexpr StateSet ebp = state_of(Register::ebp);
constexpr StateSet al = al_state;
constexpr StateSet ah = ah_state;
constexpr StateSet ax = al | ah;

constexpr StateSet low_bytes(Register reg, std::uint32_t size) {
  return ((StateSet{1} << size) - 1) << (4 * static_cast<int>(reg));
}

/// Whether the result is the same whatever the operands held: `xor eax, eax`, `or ecx, -1`.
bool ignores_operands(const Instruction& instruction) {
  if (instruction.operands.size() != 2) return false;
  const Operand& left = instruction.operands[0];
  const Operand& right = instruction.operands[1];
  if (right.kind != Operand::Kind::immediate) {
    return left.text == right.text &&
           is_one_of(instruction.mnemonic, "xor sub sbb xorps xorpd pxor pcmpeq* psub*");
  }
  const std::uint32_t ones = left.size >= 4 ? ~0U : (1U << (8 * left.size)) - 1;
  return (instruction.mnemonic == "and" && right.value == 0) ||
         (instruction.mnemonic == "or" && (right.value & ones) == ones);
}

void set_access(Instruction& instruction, OpcodeClass opcode) {
  std::vector<Operand>& operands = instruction.operands;
  const std::string_view name = instruction.mnemonic;
  if (operands.empty() || is_one_of(name, "nop prefetch* clflush")) return;
  for (Operand& operand : operands) operand.read = true;
  Operand& first = operands.front();

  const bool only_written =
      is_one_of(name,
                "mov* lea pop set* cvt* stos* lods* in insb insw insd pshufd pshufw pshufl* "
                "pshufh* pextr* extractps pmov* popcnt lzcnt tzcnt sqrt* rsqrt* rcp* round* "
                "lddqu stmxcsr fxsave xsave* fst* fist* fbstp fnst* fnsave lds les lfs lgs "
                "lss sgdt sidt sldt smsw str rdrand vmov*") ||
      (operands.size() == 3 && (name == "imul" || name.starts_with('v')));
  const bool only_read =
      instruction.flow != Flow::next || first.kind == Operand::Kind::immediate ||
      (name == "imul" && operands.size() == 1) ||
      (opcode == OpcodeClass::string && name.starts_with("cmps")) ||
      is_one_of(name,
                "cmp test bt push mul div idiv scas* out* comis* ucomis* vcomis* vucomis* "
                "ptest ldmxcsr fxrstor xrstor bound verr verw");
  if (only_written) {
    first.written = true;
    first.read = first.kind != Operand::Kind::memory && is_one_of(name, "movhp* movlhps");
  } else if (opcode == OpcodeClass::x87) {
    first.written = first.kind != Operand::Kind::memory && !is_one_of(name, "fld fcom* fucom*");
  } else {
    first.written = !only_read;
  }
  if (name == "lea") operands.back().read = false;
  if (is_one_of(name, "xchg xadd")) operands.back().written = true;
  if (ignores_operands(instruction)) first.read = operands.back().read = false;

  Operand& last = operands.back();
  if (last.kind != Operand::Kind::memory) return;
  if (name == "fnstsw") last.size = 2;
  if (name.ends_with("comiss")) last.size = 4;
  if (name.ends_with("comisd")) last.size = 8;
}

struct Implicit {
  std::string_view mnemonics;
  StateSet reads;
  StateSet writes;
};

constexpr auto implicit_state = std::to_array<Implicit>({
    {"add sub and or xor cmp test inc dec neg shl sal shr sar rol ror shld shrd mul imul div idiv "
     "bt btc btr bts bsf bsr xadd cmpxchg* popcnt lzcnt tzcnt comis* ucomis* vcomis* vucomis* "
     "ptest fcomi* fucomi* fcompi fucompi clc stc scas* sahf popf*",
     0, flags_state},
    {"adc sbb rcl rcr cmc daa das aaa aas", flags_state, flags_state},
    {"set* cmov* fcmov* lahf pushf* loope loopne salc into", flags_state, 0},
    {"push* pop popf* popa* call lcall ret* iret*", esp, esp},
    {"pusha*", general_state, 0},
    {"popa*", 0, general_state},
    {"enter", esp | ebp, esp | ebp},
    {"leave", ebp, esp | ebp},
    {"cbw", al, ah},
    {"cwde", ax, eax & ~ax},
    {"cwd", ax, low_bytes(Register::edx, 2)},
    {"cdq", eax, edx},
    {"lahf", 0, ah},
    {"sahf", ah, 0},
    {"salc", 0, al},
    {"xlatb", al | ebx, al},
    {"daa das aaa aas aam aad", ax, ax | flags_state},
    {"loop*", ecx, ecx},
    {"jecxz jcxz", ecx, 0},
    {"cmpxchg8b", eax | ecx | edx | ebx, eax | edx},
    {"cpuid", eax, eax | ecx | edx | ebx},
    {"rdtsc* xgetbv", 0, eax | edx},
    {"xgetbv", ecx, 0},
    {"emms femms", 0, x87_state},
});

void add_implicit_state(Instruction& instruction, OpcodeClass opcode) {
  const std::string_view name = instruction.mnemonic;
  const auto add = [&](StateSet reads, StateSet writes) {
    instruction.reads |= reads;
    instruction.writes |= writes;
  };
  for (const Implicit& row : implicit_state) {
    if (is_one_of(name, row.mnemonics)) add(row.reads, row.writes);
  }
  if (instruction.flow == Flow::branch && !is_one_of(name, "loop* jecxz jcxz")) add(flags_state, 0);
  if (opcode == OpcodeClass::x87 && !is_one_of(name, "fldcw fnstcw")) {
    add(x87_state, name == "fnstsw" ? 0 : x87_state);
  }
  if (instruction.repeats) add(ecx, ecx);
  if (opcode == OpcodeClass::string) {
    if (name.starts_with("cmps")) add(0, flags_state);
    for (const Operand& operand : instruction.operands) {
      if (operand.base) add(0, state_of(*operand.base));
    }
  }
  if (instruction.operands.empty()) return;
  const std::uint32_t size = std::min<std::uint32_t>(instruction.operands[0].size, 4);
  const StateSet narrow = low_bytes(Register::eax, size);
  const StateSet wide = size == 1 ? ax : narrow | low_bytes(Register::edx, size);
  if (name == "cmpxchg") add(narrow, narrow);
  if (is_one_of(name, "div idiv")) add(wide, wide);
  if (is_one_of(name, "mul imul") && instruction.operands.size() == 1) add(narrow, wide);
}

}  // namespace

void find_accesses(Instruction& instruction, OpcodeClass opcode) {
  set_access(instruction, opcode);
  add_implicit_state(instruction, opcode);
}

}  // namespace doppel::emu
