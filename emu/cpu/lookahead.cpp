#include "emu/cpu/lookahead.hpp"

#include <set>
#include <vector>

namespace doppel::emu {
namespace {

enum class Fate : std::uint8_t { open, used, dead };

/// Whether `fate_at` finds a use on some path from `start`, or the paths cannot all be followed.
template <class FateAt>
bool may_be_used(CodeCopy& code, Address start, FateAt fate_at) {
  constexpr std::size_t step_limit = 200;
  std::set<Address> seen;
  for (std::vector<Address> open{start}; !open.empty();) {
    const Address address = open.back();
    open.pop_back();
    if (!seen.insert(address).second) continue;
    const Instruction* instruction = code.instruction_at(address);
    if (instruction == nullptr || seen.size() > step_limit) return true;
    const Fate fate = fate_at(*instruction);
    if (fate == Fate::dead || instruction->flow == Flow::trap) continue;
    if (fate == Fate::used || instruction->op == Op::unknown) return true;
    if (instruction->flow != Flow::next && !instruction->target) return true;
    if (instruction->target) open.push_back(*instruction->target);
    if (instruction->flow != Flow::jump) open.push_back(instruction->next());
  }
  return false;
}

bool leaves_the_function(const Instruction& instruction) {
  return instruction.flow == Flow::call || instruction.flow == Flow::ret;
}

}  // namespace

bool may_use_exception_flags(CodeCopy& code, const Instruction& fnstsw) {
  // Code that has looked at AH alone wanted a comparison's result, and does not pass AL on.
  bool wanted_ah = false;
  return may_be_used(code, fnstsw.next(), [&](const Instruction& instruction) {
    if ((instruction.reads & al_state) != 0) return Fate::used;
    wanted_ah |= (instruction.reads & ah_state) != 0;
    if (leaves_the_function(instruction)) return wanted_ah ? Fate::dead : Fate::used;
    return (instruction.writes & al_state) != 0 ? Fate::dead : Fate::open;
  });
}

bool may_use_cleared_flags(CodeCopy& code, const Instruction& fcomi) {
  // Likewise, code that has tested the result does not pass the other flags on.
  bool tested = false;
  return may_be_used(code, fcomi.next(), [&](const Instruction& instruction) {
    if ((instruction.reads & flags_state) != 0) {
      using enum Condition;
      const std::optional<Condition> test = instruction.condition;
      if (!test || !(is_unsigned(*test) || test == e || test == ne || test == p || test == np)) {
        return Fate::used;
      }
      tested = true;
    }
    if (leaves_the_function(instruction)) return tested ? Fate::dead : Fate::used;
    // Another `fcomi` is looked at in its turn. Shifts and the like may keep some flags.
    const bool sets_all =
        instruction.compares_into_flags() ||
        instruction.is(Op::add, Op::adc, Op::sub, Op::sbb, Op::cmp, Op::inc, Op::dec, Op::neg,
                       Op::test, Op::and_, Op::or_, Op::xor_, Op::popf);
    return sets_all ? Fate::dead : Fate::open;
  });
}

}  // namespace doppel::emu
