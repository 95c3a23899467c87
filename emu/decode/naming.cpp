#include <algorithm>
#include <array>

#include "emu/decode/decoding.hpp"
#include "emu/support/words.hpp"

namespace doppel::emu {
namespace {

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
void identify(Instruction& instruction, OpcodeClass opcode) {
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
  instruction.op = op_named(opcode == OpcodeClass::string ? name.substr(0, name.size() - 1) : name);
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
  if (instruction.compares_into_mask() && bytes.back() >= 8) return true;
  // Capstone names the far jump and call of FF as it does the near ones. F6 and F7 have a second,
  // undocumented, encoding of `test`.
  const std::span<const std::uint8_t> rest = bytes.subspan(prefixes.size());
  const std::uint32_t extension = rest.size() > 1 ? rest[1] >> 3 & 7U : 0;
  if (rest[0] == 0xFF && (extension == 3 || extension == 5)) return true;
  if ((rest[0] == 0xF6 || rest[0] == 0xF7) && extension == 1) return true;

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

void name_operation(Instruction& instruction, OpcodeClass opcode,
                    std::span<const std::uint8_t> bytes) {
  const std::string_view name = instruction.mnemonic;
  const std::vector<Operand>& operands = instruction.operands;
  identify(instruction, opcode);
  instruction.flow = flow_of(name);
  const bool transfers = instruction.flow == Flow::branch || instruction.flow == Flow::jump ||
                         instruction.flow == Flow::call;
  if (transfers && operands.size() == 1 && operands[0].kind == Operand::Kind::immediate) {
    instruction.target = Address{operands[0].value};
  }
  // The bytes are asked, because Capstone drops `repne` from `movsd`, where it acts as `rep`.
  instruction.repeats = opcode == OpcodeClass::string &&
                        std::ranges::any_of(prefixes_of(bytes), [](std::uint8_t byte) {
                          return byte == 0xF2 || byte == 0xF3;
                        });
  instruction.locked = std::ranges::contains(prefixes_of(bytes), lock_prefix);
  instruction.privileged = is_privileged(instruction);
  // Intel and AMD approximate reciprocals differently, so no result is "the hardware's".
  instruction.varies = is_one_of(name,
                                 "rcpss rcpps rsqrtss rsqrtps pfrcp pfrsqrt rdtsc rdtscp rdrand "
                                 "rdseed cpuid xgetbv sysenter syscall");
}

void reject_irregular(Instruction& instruction, std::span<const std::uint8_t> bytes) {
  if (!is_irregular(instruction, bytes)) return;
  instruction.op = Op::unknown;
  instruction.condition.reset();
}

}  // namespace doppel::emu
