#include "emu/analysis/usage_tracker.hpp"

#include <algorithm>

namespace doppel::emu {
namespace {

using Kind = Value::Kind;

/// Offsets beyond this are taken for something other than a field.
constexpr std::uint32_t object_limit = 1U << 20;

Value constant(std::uint32_t number) { return {.kind = Kind::constant, .offset = number}; }

bool is_member(const Value& address) {
  return address.kind == Kind::input && !address.member && !address.varies &&
         address.offset < object_limit;
}

ParameterUse use_by(const Instruction& instruction, const Operand& operand) {
  const bool real = operand.kind == Operand::Kind::memory && instruction.accesses_real();
  if (real) return {.kind = ParameterUse::Kind::real, .size = operand.size, .certain = true};
  return {.kind = ParameterUse::Kind::integer,
          .size = std::min<std::uint8_t>(operand.high_byte ? 2 : operand.size, 4),
          .zero_extended = instruction.op == Op::movzx};
}

}  // namespace

void UsageTracker::run(const Instruction& instruction) {
  if (instruction.is_padding()) return;
  track_results(instruction);
  frame_.x87_depth = std::clamp(frame_.x87_depth + instruction.x87_change(), -8, 8);
  const std::vector<Operand>& operands = instruction.operands;
  if (instruction.flow == Flow::call || (instruction.flow == Flow::jump && !instruction.target)) {
    call(instruction);
  } else if (instruction.flow == Flow::ret) {
    leave(operands.empty() ? 0 : operands[0].value);
  } else if (instruction.op == Op::push) {
    const Value value = load(instruction, operands[0]);
    const bool saved = operands[0].kind == Operand::Kind::general_register &&
                       (value.copies >> static_cast<int>(operands[0].reg) & 1) != 0;
    push({value, saved, !saved});
  } else if (instruction.op == Op::pop) {
    store(operands[0], pop().value);
  } else if (instruction.is(Op::pushf, Op::pusha, Op::popf, Op::popa)) {
    for (int i = instruction.is(Op::pusha, Op::popa) ? 8 : 1; i > 0; --i) {
      instruction.is(Op::pushf, Op::pusha) ? push({.saved = true}) : static_cast<void>(pop());
    }
  } else if (instruction.op == Op::leave) {
    set_esp(frame_[Register::ebp]);
    frame_[Register::ebp] = pop().value;
  } else if (instruction.op == Op::enter) {
    push({.value = frame_[Register::ebp], .saved = true});
    frame_[Register::ebp] = frame_[Register::esp];
    frame_[Register::esp].offset -= operands[0].value;
  } else if (instruction.is(Op::mov, Op::xchg) && operands[0].size == 4) {
    const Value value = load(instruction, operands[1]);
    if (instruction.op == Op::xchg) store(operands[1], load(instruction, operands[0]));
    store(operands[0], value);
  } else {
    compute(instruction);
  }
}

void UsageTracker::compute(const Instruction& instruction) {
  const std::vector<Operand>& operands = instruction.operands;
  std::array<Value, 2> inputs;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i].read) continue;
    const Value value = load(instruction, operands[i]);
    use(value, use_by(instruction, operands[i]));
    if (i < inputs.size() && (operands[i].size == 4 || value.kind == Kind::constant))
      inputs[i] = value;
  }
  StateSet implicit = instruction.reads;
  for (const Operand& operand : operands) {
    if (operand.kind == Operand::Kind::general_register) implicit &= ~state_of(operand.reg);
  }
  for (const Register reg : all_registers) {
    if ((implicit & state_of(reg)) != 0) use(frame_[reg], as_integer);
  }

  const Value result = instruction.op == Op::lea ? address_of(operands[1])
                                                 : arithmetic(instruction, inputs[0], inputs[1]);
  if (instruction.op == Op::lea && result.kind == Kind::stack && operands[0].reg != Register::ebp) {
    if (const auto input = stack_input(result.offset)) usage_.addressed.insert(*input);
  }
  StateSet clobbered = instruction.writes & ~state_of(Register::esp);
  for (const Operand& operand : operands) {
    if (operand.written && operand.kind == Operand::Kind::memory && instruction.accesses_real()) {
      note_member(address_of(operand), {.size = operand.size, .real = true});
    }
    if (operand.written) store(operand, operand.size == 4 ? result : Value{.kind = Kind::number});
    if (operand.kind == Operand::Kind::general_register && operand.written)
      clobbered &= ~state_of(operand.reg);
    // A string instruction walks its pointers.
    if (operand.base && (clobbered & state_of(*operand.base)) != 0 && operand.value == 0 &&
        (operand.base == Register::esi || operand.base == Register::edi)) {
      frame_[*operand.base] = sum(frame_[*operand.base], {.kind = Kind::number});
      if (instruction.repeats) dereference(frame_[*operand.base], operand.size, operand.written);
      clobbered &= ~state_of(*operand.base);
    }
  }
  for (const Register reg : all_registers) {
    if ((clobbered & state_of(reg)) != 0) frame_[reg] = {.kind = Kind::number};
  }
}

Value UsageTracker::arithmetic(const Instruction& instruction, const Value& left,
                               const Value& right) const {
  if (instruction.is(Op::xor_, Op::sub) && !instruction.operands[0].read) return constant(0);
  if (instruction.is(Op::inc, Op::dec))
    return sum(left, constant(instruction.op == Op::inc ? 1 : ~0U));
  if (instruction.op == Op::add) {
    const bool table =
        right.kind == Kind::constant && image_.range().contains(Address{right.offset});
    return table ? Value{} : sum(left, right);
  }
  if (instruction.op == Op::sub && right.kind == Kind::constant)
    return sum(left, constant(0 - right.offset));
  const bool number = instruction.is(Op::movzx, Op::movsx, Op::imul, Op::shl, Op::shr, Op::sar,
                                     Op::and_, Op::or_, Op::neg, Op::not_, Op::sbb);
  return {.kind = number ? Kind::number : Kind::unknown};
}

void UsageTracker::track_results(const Instruction& instruction) {
  const StateSet eax = state_of(Register::eax);
  if ((instruction.writes & eax) != 0) {
    const bool byte = (instruction.writes & eax) == 1;
    const bool upper_bytes_set = (frame_.unread & eax) != 0 && (frame_.untouched & eax) == 0;
    frame_.byte_result = byte && (frame_.byte_result || !upper_bytes_set);
  }
  for (const Register reg : {Register::eax, Register::edx}) {
    const StateSet all = state_of(reg);
    if ((instruction.reads & all) != 0 && !instruction.is(Op::test, Op::cmp)) {
      frame_.unread &= ~all;
      // A value that was stored may be returned as well.
      const bool stored = instruction.op == Op::mov && instruction.operands[0].base != reg &&
                          instruction.operands[1].kind == Operand::Kind::general_register;
      if (reg == Register::edx || !stored) frame_.used |= all;
    }
    if ((instruction.writes & all) == 0) continue;
    frame_.untouched &= ~all;
    // The half of a quotient that nobody wanted, a pop that only moves ESP, or the last step of a
    // counter or a pointer is no result.
    const bool steps = instruction.is(Op::add, Op::sub) &&
                       instruction.operands[1].kind == Operand::Kind::immediate;
    const bool incidental = reg == Register::edx &&
                            (steps || instruction.is(Op::div, Op::idiv, Op::pop, Op::inc, Op::dec));
    frame_.unread = incidental ? frame_.unread & ~all : frame_.unread | all;
    frame_.used = incidental ? frame_.used | all : frame_.used & ~all;
  }
}

Value UsageTracker::address_of(const Operand& operand) {
  Value address = constant(0);
  if (operand.base) address = frame_[*operand.base];
  use(address, as_integer);
  if (operand.index) {
    const Value& index = frame_[*operand.index];
    use(index, as_integer);
    address = sum(address, operand.scale == 1 ? index : Value{.kind = Kind::number});
  }
  const bool table =
      address.kind != Kind::constant && image_.range().contains(Address{operand.value});
  return operand.in_fs || table ? Value{} : sum(address, constant(operand.value));
}

Value UsageTracker::load(const Instruction& instruction, const Operand& operand) {
  if (operand.kind == Operand::Kind::immediate) return constant(operand.value);
  if (operand.kind == Operand::Kind::general_register) return frame_[operand.reg];
  if (operand.kind != Operand::Kind::memory) return {};
  const Value address = address_of(operand);
  if (address.kind == Kind::constant && image_.import_at(Address{address.offset}) != nullptr) {
    return {.kind = Kind::import, .offset = address.offset};
  }
  const ParameterUse how = use_by(instruction, operand);
  dereference(address, operand.size, false);
  note_member(address, {.size = operand.size, .real = how.kind == ParameterUse::Kind::real});
  if (is_member(address) && operand.size == 4) {
    return {.kind = Kind::input, .input = address.input, .member = address.offset};
  }
  if (address.kind != Kind::stack) return {};
  const StackWord slot = frame_.slot(address.offset);
  for (std::uint32_t at = 0; at < operand.size; at += 4) {
    const std::optional<InputId> input = stack_input(address.offset + at);
    if (!input || frame_.slot((address.offset + at) & ~3U).value != Value::of_input(*input))
      continue;
    // A whole dword that is only moved may yet be used as something narrower.
    const bool moved = operand.size == 4 && instruction.is(Op::mov, Op::push);
    note(*input, moved ? ParameterUse{.kind = ParameterUse::Kind::integer}
                 : at == 0 && address.offset % 4 == 0 ? how
                                                      : as_integer);
  }
  return slot.saved ? Value{} : slot.value;
}

void UsageTracker::store(const Operand& operand, const Value& value) {
  if (operand.kind == Operand::Kind::general_register) {
    operand.reg == Register::esp ? set_esp(value) : static_cast<void>(frame_[operand.reg] = value);
    return;
  }
  if (operand.kind != Operand::Kind::memory) return;
  const Value address = address_of(operand);
  dereference(address, operand.size, true);
  note_member(address, {.size = operand.size});
  if (address.kind != Kind::stack) {
    use(value, as_integer);
    return;
  }
  // Compilers reuse an argument's slot for a local, so a store there shows that it exists.
  if (const auto input = stack_input(address.offset)) note(*input, {});
  for (std::uint32_t at = 0; at < operand.size; at += 4) {
    frame_.slots[(address.offset + at) & ~3U] = {.value = operand.size == 4 ? value : Value{},
                                                 .outgoing = operand.base == Register::esp};
  }
}

void UsageTracker::push(const StackWord& slot) {
  frame_.slots[frame_[Register::esp].offset -= 4] = slot;
}

StackWord UsageTracker::pop() {
  const StackWord slot = frame_.slot(frame_.esp());
  set_esp(sum(frame_[Register::esp], constant(4)));
  return slot;
}

void UsageTracker::set_esp(const Value& value) {
  const std::uint32_t offset = value.kind == Kind::stack ? value.offset : Frame::lost_stack;
  frame_[Register::esp] = {.kind = Kind::stack, .offset = offset};
  std::erase_if(frame_.slots, [&](const auto& entry) {
    return static_cast<std::int32_t>(entry.first) < std::min(static_cast<std::int32_t>(offset), 0);
  });
}

void UsageTracker::note(InputId id, const ParameterUse& use) {
  ParameterUse& known = usage_.inputs[id];
  if (use.kind > known.kind || (use.kind == known.kind && use.certain)) known.certain = use.certain;
  known.kind = std::max(known.kind, use.kind);
  known.size = std::max(known.size, use.size);
  known.zero_extended = known.zero_extended || use.zero_extended;
  known.read = std::max(known.read, use.read);
  known.written = std::max(known.written, use.written);
  if (use.element != 0 && (known.element == 0 || use.element < known.element))
    known.element = use.element;
  for (const auto& [offset, member] : use.members) {
    Member& whole = known.members[offset];
    whole = {std::max(whole.size, member.size), whole.real || member.real,
             std::max(whole.pointee_size, member.pointee_size)};
  }
}

void UsageTracker::note_member(const Value& address, const Member& member) {
  if (is_member(address) && member.size != 0)
    note(address.input, {.members = {{address.offset, member}}});
}

void UsageTracker::use(const Value& value, const ParameterUse& how) {
  if (value.is_input()) note(value.input, how);
  for (InputId id = 0; id < first_stack_input; ++id) {
    if ((value.copies >> id & 1) != 0 && !value.is_input()) note(id, as_integer);
  }
}

void UsageTracker::dereference(const Value& address, std::uint32_t size, bool written) {
  if (address.kind != Kind::input) return;
  const bool field = address.offset < object_limit;
  if (!field && !address.varies && 0 - address.offset > 0x100) return;
  const std::uint32_t end = field ? address.offset + size : size;
  if (address.member) {
    note(address.input, {.members = {{*address.member, {.size = 4, .pointee_size = end}}}});
    return;
  }
  note(address.input, {.kind = ParameterUse::Kind::pointer,
                       .size = 4,
                       .read = written ? 0 : end,
                       .written = written ? end : 0,
                       .element = static_cast<std::uint8_t>(address.varies ? size : 0),
                       .certain = !address.doubtful});
}

}  // namespace doppel::emu
