#include "emu/decode/instruction.hpp"

#include <capstone/capstone.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <tuple>

#include "emu/support/words.hpp"

// Capstone's access flags are wrong for many stores, tests and conditional instructions, and its
// implicit registers for a few. Both are derived here from the mnemonic instead.

namespace doppel::emu {
namespace {

class Decoder {
 public:
  Decoder() {
    if (cs_open(CS_ARCH_X86, CS_MODE_32, &handle_) != CS_ERR_OK) {
      throw std::runtime_error("Capstone was built without x86");
    }
    cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
    decoded_ = cs_malloc(handle_);
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() {
    cs_free(decoded_, 1);
    cs_close(&handle_);
  }

  const cs_insn* decode(std::span<const std::uint8_t> code, std::uint64_t address) {
    const std::uint8_t* next = code.data();
    std::size_t size = std::min<std::size_t>(code.size(), longest_instruction);
    return size != 0 && cs_disasm_iter(handle_, &next, &size, &address, decoded_) ? decoded_
                                                                                  : nullptr;
  }

 private:
  csh handle_ = 0;
  cs_insn* decoded_ = nullptr;
};

constexpr StateSet eax = state_of(Register::eax);
constexpr StateSet ecx = state_of(Register::ecx);
constexpr StateSet edx = state_of(Register::edx);
constexpr StateSet ebx = state_of(Register::ebx);
constexpr StateSet esp = state_of(Register::esp);
constexpr StateSet ebp = state_of(Register::ebp);
constexpr StateSet general = 0xFFFFFFFF;
constexpr StateSet al = 1;
constexpr StateSet ah = 2;
constexpr StateSet ax = 3;

constexpr StateSet low_bytes(Register reg, std::uint32_t size) {
  return ((StateSet{1} << size) - 1) << (4 * static_cast<int>(reg));
}

struct RegisterPart {
  Register reg;
  bool high_byte;
  StateSet state;
};

std::optional<RegisterPart> general_part(x86_reg id) {
  constexpr std::array<std::array<x86_reg, 4>, 8> parts{{
      {X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
      {X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
      {X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
      {X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
      {X86_REG_ESP, X86_REG_SP, X86_REG_INVALID, X86_REG_INVALID},
      {X86_REG_EBP, X86_REG_BP, X86_REG_INVALID, X86_REG_INVALID},
      {X86_REG_ESI, X86_REG_SI, X86_REG_INVALID, X86_REG_INVALID},
      {X86_REG_EDI, X86_REG_DI, X86_REG_INVALID, X86_REG_INVALID},
  }};
  constexpr std::array<StateSet, 4> bytes{0xF, ax, al, ah};
  if (id == X86_REG_INVALID) return {};
  for (std::size_t reg = 0; reg < parts.size(); ++reg) {
    for (std::size_t part = 0; part < bytes.size(); ++part) {
      if (parts[reg][part] == id)
        return {{all_registers[reg], part == 3, bytes[part] << (4 * reg)}};
    }
  }
  return {};
}

StateSet register_state(x86_reg id) {
  if (const auto part = general_part(id)) return part->state;
  for (const x86_reg first : {X86_REG_XMM0, X86_REG_YMM0}) {
    if (id >= first && id < first + 8) return xmm_state(static_cast<std::uint32_t>(id - first));
  }
  const bool x87 =
      (id >= X86_REG_ST0 && id <= X86_REG_ST7) || (id >= X86_REG_MM0 && id <= X86_REG_MM7);
  return x87 ? x87_state : 0;
}

Operand convert(const cs_x86_op& source, std::string_view text) {
  Operand operand{.size = source.size, .text = std::string(text)};
  if (source.type == X86_OP_IMM) {
    operand.value = static_cast<std::uint32_t>(source.imm);
  } else if (source.type == X86_OP_MEM) {
    operand.kind = Operand::Kind::memory;
    operand.value = static_cast<std::uint32_t>(source.mem.disp);
    if (const auto base = general_part(source.mem.base)) operand.base = base->reg;
    if (const auto index = general_part(source.mem.index)) operand.index = index->reg;
    operand.scale = static_cast<std::uint8_t>(source.mem.scale);
    operand.in_fs = source.mem.segment == X86_REG_FS;
  } else if (const auto part = general_part(source.reg)) {
    operand.kind = Operand::Kind::general_register;
    operand.reg = part->reg;
    operand.high_byte = part->high_byte;
  } else {
    operand.kind = Operand::Kind::other_register;
    operand.bank =
        is_one_of(text, "cs ds es fs gs ss") ? Operand::Bank::segment : Operand::Bank::system;
    for (const auto& [first, bank] :
         {std::pair{X86_REG_ST0, Operand::Bank::x87}, std::pair{X86_REG_MM0, Operand::Bank::mmx},
          std::pair{X86_REG_XMM0, Operand::Bank::xmm}}) {
      if (source.reg < first || source.reg >= first + 8) continue;
      operand.bank = bank;
      operand.number = static_cast<std::uint8_t>(source.reg - first);
    }
  }
  return operand;
}

bool is_x87(const cs_x86& detail) { return detail.opcode[0] >= 0xD8 && detail.opcode[0] <= 0xDF; }

bool is_string(const cs_x86& detail) {
  const std::uint8_t opcode = detail.opcode[0];
  return (opcode >= 0xA4 && opcode <= 0xAF && opcode != 0xA8 && opcode != 0xA9) ||
         (opcode >= 0x6C && opcode <= 0x6F);
}

std::optional<Condition> condition_named(std::string_view name) {
  constexpr std::array<std::string_view, 16> names{"o", "no", "b", "ae", "e", "ne", "be", "a",
                                                   "s", "ns", "p", "np", "l", "ge", "le", "g"};
  // The x87 has spellings of its own.
  if (name == "u" || name == "nu") return name == "u" ? Condition::p : Condition::np;
  if (name == "nb" || name == "nbe") return name == "nb" ? Condition::ae : Condition::a;
  const auto* const found = std::ranges::find(names, name);
  if (found == names.end()) return {};
  return static_cast<Condition>(found - names.begin());
}

/// Sets `op` and `condition`.
void identify(Instruction& instruction, const cs_x86& detail) {
  const std::string_view name = instruction.mnemonic;
  using Spelling = std::pair<std::string_view, Op>;
  for (const auto& [stem, op] : std::to_array<Spelling>(
           {{"j", Op::jcc}, {"set", Op::setcc}, {"cmov", Op::cmovcc}, {"fcmov", Op::fcmovcc}})) {
    if (!name.starts_with(stem)) continue;
    instruction.condition = condition_named(name.substr(stem.size()));
    if (!instruction.condition) break;
    instruction.op = op;
    return;
  }
  instruction.op = op_named(is_string(detail) ? name.substr(0, name.size() - 1) : name);
  if (instruction.is(Op::sbb, Op::adc)) instruction.condition = Condition::b;
  if (instruction.op != Op::unknown) return;
  for (const auto& [spellings, op] : std::to_array<Spelling>({{"sal", Op::shl},
                                                              {"pushal pushaw", Op::pusha},
                                                              {"popal popaw", Op::popa},
                                                              {"pushfd", Op::pushf},
                                                              {"popfd", Op::popf},
                                                              {"jcxz", Op::jecxz},
                                                              {"prefetch*", Op::prefetch},
                                                              {"endbr32", Op::nop},
                                                              {"fstpnce", Op::fstp},
                                                              {"fcompi", Op::fcomip},
                                                              {"fucompi", Op::fucomip}})) {
    if (is_one_of(name, spellings)) instruction.op = op;
  }
  // SSE compares have their predicate in the middle: "cmpltps".
  if (name.starts_with("cmp") && name.size() > 5) {
    instruction.op = op_named("cmp" + std::string(name.substr(name.size() - 2)));
  }
}

/// Whether a prefix or an immediate makes the instruction one that compilers do not write, and that
/// `op` and the operands do not describe in full.
bool is_irregular(const Instruction& instruction, std::span<const std::uint8_t> bytes) {
  const std::span<const std::uint8_t> prefixes = prefixes_of(bytes);
  const auto has = [&](std::uint8_t prefix) { return std::ranges::contains(prefixes, prefix); };
  const bool word_sized = has(0x66);
  const bool short_addresses = has(0x67);
  const bool in_cs = has(0x2E);
  const bool in_gs = has(0x65);
  for (const Operand& operand : instruction.operands) {
    if (operand.kind != Operand::Kind::memory || instruction.op == Op::nop) continue;
    // Borland's compilers reach the thread block with a short address.
    if (short_addresses && (!operand.in_fs || operand.base || operand.index)) return true;
    if (in_gs || (in_cs && operand.written)) return true;
  }
  if (instruction.op == Op::xlatb && !prefixes.empty()) return true;
  if (word_sized &&
      (instruction.flow != Flow::next || instruction.is(Op::enter, Op::leave, Op::bswap)))
    return true;
  if (instruction.is(Op::cmpss, Op::cmpsd, Op::cmpps, Op::cmppd) && bytes.back() >= 8) return true;
  const bool is_far = instruction.is(Op::jmp, Op::call) && instruction.operands[0].size > 4;
  // F6 and F7 have a second, undocumented, encoding of `test`.
  const std::span<const std::uint8_t> rest = bytes.subspan(prefixes.size());
  if (is_far || ((rest[0] | 1) == 0xF7 && (rest[1] & 0x38) == 0x08)) return true;

  const std::int32_t repeats = (has(0xF2) ? 1 : 0) + (has(0xF3) ? 1 : 0);
  if (instruction.uses_fpu) {
    // In SSE, one of these three prefixes is part of the opcode.
    const bool takes_one =
        group_of(instruction.op) != OpGroup::x87 && !instruction.is(Op::ldmxcsr, Op::stmxcsr);
    return repeats + (word_sized ? 1 : 0) > (takes_one ? 1 : 0);
  }
  const bool takes_repeat = instruction.repeats || instruction.flow != Flow::next ||
                            instruction.is(Op::nop, Op::pause, Op::popcnt, Op::lzcnt, Op::tzcnt);
  return repeats > (takes_repeat ? 1 : 0);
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

void set_access(Instruction& instruction, const cs_x86& detail) {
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
      (name == "imul" && operands.size() == 1) || (is_string(detail) && name.starts_with("cmps")) ||
      is_one_of(name,
                "cmp test bt push mul div idiv scas* out* comis* ucomis* vcomis* vucomis* "
                "ptest ldmxcsr fxrstor xrstor bound verr verw");
  if (only_written) {
    first.written = true;
    first.read = first.kind != Operand::Kind::memory && is_one_of(name, "movhp* movlhps");
  } else if (is_x87(detail)) {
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
    {"pusha*", general, 0},
    {"popa*", 0, general},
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

void add_implicit_state(Instruction& instruction, const cs_x86& detail) {
  const std::string_view name = instruction.mnemonic;
  const auto add = [&](StateSet reads, StateSet writes) {
    instruction.reads |= reads;
    instruction.writes |= writes;
  };
  for (const Implicit& row : implicit_state) {
    if (is_one_of(name, row.mnemonics)) add(row.reads, row.writes);
  }
  if (instruction.flow == Flow::branch && !is_one_of(name, "loop* jecxz jcxz")) add(flags_state, 0);
  if (is_x87(detail) && !is_one_of(name, "fldcw fnstcw")) {
    add(x87_state, name == "fnstsw" ? 0 : x87_state);
  }
  if (instruction.repeats) add(ecx, ecx);
  if (is_string(detail)) {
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

Flow flow_of(std::string_view name) {
  if (is_one_of(name, "jmp ljmp")) return Flow::jump;
  if (is_one_of(name, "j* loop*")) return Flow::branch;
  if (is_one_of(name, "call lcall")) return Flow::call;
  if (is_one_of(name, "ret* iret*")) return Flow::ret;
  return is_one_of(name, "int int1 int3 ud0 ud1 ud2* hlt") ? Flow::trap : Flow::next;
}

/// Capstone's own group also holds `pop es`, `mov ax, ds` and others that any program may run.
bool is_privileged(const Instruction& instruction) {
  return is_one_of(instruction.mnemonic,
                   "cli sti hlt in insb insw insd out* lgdt lidt lldt ltr lmsw clts invd wbinvd "
                   "invlpg rdmsr wrmsr rdpmc sysexit sysret rsm xsetbv monitor mwait") ||
         std::ranges::any_of(instruction.operands, [](const Operand& operand) {
           return operand.kind == Operand::Kind::other_register &&
                  is_one_of(operand.text, "cr* dr*");
         });
}

}  // namespace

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

bool Instruction::accesses_real() const {
  return uses_fpu &&
         !is_one_of(mnemonic, "fi* cvtsi2* cvtdq* cvtpi* movd movq p* ldmxcsr stmxcsr") &&
         std::ranges::any_of(operands, [](const Operand& operand) {
           return operand.kind == Operand::Kind::memory && (operand.size == 4 || operand.size == 8);
         });
}

bool Instruction::is_padding() const {
  if (is_one_of(mnemonic, "nop fnop")) return true;
  if (operands.size() != 2) return false;
  const Operand& source = operands[1];
  if (mnemonic == "lea")
    return source.base == operands[0].reg && !source.index && source.value == 0;
  return is_one_of(mnemonic, "mov xchg") && operands[0].text == source.text;
}

std::span<const std::uint8_t> prefixes_of(std::span<const std::uint8_t> code) {
  constexpr std::string_view prefixes = "\x26\x2E\x36\x3E\x64\x65\x66\x67\xF0\xF2\xF3";
  return {code.begin(), std::ranges::find_if_not(code, [&](std::uint8_t byte) {
            return prefixes.contains(static_cast<char>(byte));
          })};
}

std::optional<Instruction> decode(std::span<const std::uint8_t> code, Address address) {
  thread_local Decoder decoder;
  const cs_insn* decoded = decoder.decode(code, address.value);
  if (decoded == nullptr) return {};
  const cs_x86& detail = decoded->detail->x86;
  const std::string_view prefixed = decoded->mnemonic;
  std::string_view rest = decoded->op_str;

  Instruction instruction{.address = address,
                          .size = static_cast<std::uint8_t>(decoded->size),
                          .mnemonic = std::string(prefixed.substr(prefixed.rfind(' ') + 1)),
                          .text = std::string(prefixed)};
  if (!rest.empty()) instruction.text.append(" ").append(rest);
  identify(instruction, detail);
  instruction.flow = flow_of(instruction.mnemonic);
  // The bytes are asked, because Capstone drops `repne` from `movsd`, where it acts as `rep`.
  instruction.repeats = is_string(detail) &&
                        std::ranges::any_of(code.first(decoded->size),
                                            [](std::uint8_t byte) { return (byte | 1) == 0xF3; });
  const std::span sources(detail.operands, detail.op_count);
  for (const cs_x86_op& source : sources) {
    const std::string_view text = rest.substr(0, rest.find(", "));
    rest.remove_prefix(std::min(text.size() + 2, rest.size()));
    instruction.operands.push_back(convert(source, text));
  }
  const bool transfers = instruction.flow == Flow::branch || instruction.flow == Flow::jump ||
                         instruction.flow == Flow::call;
  if (transfers && sources.size() == 1 && sources[0].type == X86_OP_IMM) {
    instruction.target = Address{instruction.operands[0].value};
  }

  set_access(instruction, detail);
  StateSet named = 0;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (sources[i].type == X86_OP_MEM && instruction.mnemonic != "nop") {
      instruction.reads |=
          register_state(sources[i].mem.base) | register_state(sources[i].mem.index);
    } else if (sources[i].type == X86_OP_REG) {
      const StateSet state = register_state(sources[i].reg);
      named |= state;
      if (instruction.operands[i].read) instruction.reads |= state;
      if (instruction.operands[i].written) instruction.writes |= state;
    }
  }
  add_implicit_state(instruction, detail);
  instruction.uses_fpu =
      is_x87(detail) || (named & ~general) != 0 ||
      is_one_of(instruction.mnemonic, "wait emms femms ldmxcsr stmxcsr fx* cvt*");
  instruction.privileged = is_privileged(instruction);
  if (is_irregular(instruction, code.first(instruction.size))) {
    instruction.op = Op::unknown;
    instruction.condition.reset();
  }
  instruction.locked = std::ranges::contains(prefixes_of(code), lock_prefix);
  // Intel and AMD approximate reciprocals differently, so no result is "the hardware's".
  instruction.varies = is_one_of(instruction.mnemonic,
                                 "rcpss rcpps rsqrtss rsqrtps pfrcp pfrsqrt rdtsc rdtscp rdrand "
                                 "rdseed cpuid xgetbv sysenter syscall");
  return instruction;
}

}  // namespace doppel::emu
