#include <algorithm>
#include <utility>

#include "emu/analysis/known_imports.hpp"
#include "emu/analysis/usage_tracker.hpp"

namespace doppel::emu {
namespace {

using Kind = Value::Kind;

constexpr std::array scratch_registers{Register::eax, Register::ecx, Register::edx};

/// The bytes of arguments that the straight run of code after a call removes.
std::uint32_t removed_after(const Image& image, const Instruction& call) {
  std::uint32_t removed = 0;
  Address address = call.next();
  for (int i = 0; i < 6; ++i) {
    const std::optional<Instruction> next = decode(image.from(address), address);
    if (!next || next->flow != Flow::next || next->op == Op::push) break;
    address = next->next();
    if ((next->writes & state_of(Register::esp)) == 0) continue;
    if (next->op == Op::pop && (next->operands[0].is_register(Register::ecx) ||
                                next->operands[0].is_register(Register::edx))) {
      removed += 4;
      continue;
    }
    return removed == 0 && next->op == Op::add ? next->operands[1].value : removed;
  }
  return removed;
}

}  // namespace

void UsageTracker::call(const Instruction& instruction) {
  const Import* import = import_reached(image_, instruction);
  if (instruction.target == instruction.next()) {
    push({});  // Code that wants its own address.
    return;
  }
  if (import == nullptr && instruction.target && depth_ > 0) {
    const Usage& callee = analysis_.of(*instruction.target, depth_ - 1);
    if (callee.exit || !callee.inputs.empty()) {
      call_function(callee);
      // One that ends in a jump through a pointer has no return to go by.
      if (!callee.exit) frame_[Register::esp].offset += popped_.at(instruction.address);
      return;
    }
  }
  if (import == nullptr && !instruction.target) {
    const Value target = load(instruction, instruction.operands.front());
    use(target, {.kind = ParameterUse::Kind::function, .size = 4, .certain = true});
    if (target.kind == Kind::import) import = image_.import_at(Address{target.offset});
  }
  const KnownFunction* known = import != nullptr ? find_known_function(*import) : nullptr;
  if (known != nullptr && known->passing == KnownFunction::Passing::frame &&
      instruction.flow == Flow::call) {
    build_frame(*import);
  } else if (instruction.flow == Flow::call) {
    call_unknown(instruction, import);
  } else if (import != nullptr) {
    const ImportShape shape = shape_of(*import);
    const std::uint32_t dwords = shape.dwords.value_or(0);
    for (std::uint32_t i = 1; i <= dwords; ++i)
      pass(frame_.slot(frame_.esp() + 4 * i).value, shape.use_of(i - 1));
    usage_.imports.try_emplace(import->slot, dwords, shape.pops.value_or(false));
    usage_.coherent = usage_.coherent && shape.dwords;
    for (const Register reg : scratch_registers) frame_[reg] = {};
    frame_.untouched &= ~state_of(Register::eax);
    frame_.x87_depth += (shape.result == Prototype::Result::st0 ? 1 : 0) - shape.x87_arguments;
    if (shape.dwords || shape.pops == false) leave(shape.pops == true ? 4 * dwords : 0);
  }
}

/// `_EH_prolog` saves and sets EBP for its caller, and pushes a record of three dwords.
void UsageTracker::build_frame(const Import& import) {
  usage_.imports.try_emplace(import.slot, 0, false);
  push({.value = frame_[Register::ebp], .saved = true});
  frame_[Register::ebp] = frame_[Register::esp];
  for (int dword = 0; dword < 3; ++dword) push({});
  frame_[Register::eax] = {};
  frame_.untouched |= state_of(Register::eax);
}

void UsageTracker::pass(const Value& value, const ParameterUse& how) {
  if (how.kind == ParameterUse::Kind::unused) return;
  const bool pointer = how.kind == ParameterUse::Kind::pointer;
  use(value, pointer && !value.is_input() ? as_integer : how);
  if (value.kind == Kind::stack && frame_.slots.contains(value.offset)) {
    // The callee may fill the local, and `push ecx` may have made room for more of it.
    const StackWord room{.value = Value::of_input(static_cast<InputId>(Register::ecx)),
                         .saved = true};
    frame_.slots[value.offset] = {};
    for (std::uint32_t at = value.offset + 4; frame_.slot(at) == room; at += 4)
      frame_.slots[at] = {};
  }
  if (!pointer || value.is_input()) return;
  if (how.read != 0) dereference(value, how.read, false);
  if (how.written != 0) dereference(value, how.written, true);
  for (const auto& [offset, member] : how.members) {
    note_member(sum(value, {.kind = Kind::constant, .offset = offset}), member);
  }
}

/// A `va_list` is the address just past a format, and is passed soon after that format.
void UsageTracker::pass_list(std::uint32_t dword) {
  const Value list = frame_.slot(frame_.esp() + 4 * dword).value;
  const std::optional<InputId> first = stack_input(list.offset);
  if (list.kind != Kind::stack || !first) return;
  for (std::uint32_t before = 1; before <= std::min(dword, 2U); ++before) {
    const Value format = frame_.slot(frame_.esp() + 4 * (dword - before)).value;
    if (format.is_input() && format.input + 1 == *first) usage_.variadic = first;
  }
}

void UsageTracker::call_function(const Usage& callee) {
  const std::uint32_t esp = frame_.esp();
  for (const auto& [id, how] : callee.inputs) {
    // Two arguments alone are more likely a stream and a value to write to it.
    if (id >= first_stack_input + 2 && id == callee.inputs.rbegin()->first)
      pass_list(id - first_stack_input);
    pass(id < first_stack_input ? frame_.registers[id]
                                : frame_.slot(esp + 4U * (id - first_stack_input)).value,
         how);
  }
  // What lies beyond the last argument of a function with a variable number is passed too.
  const std::uint32_t dwords =
      std::max(callee.stack_dwords(), callee.addressed.empty() ? 0 : outgoing_dwords());
  for (std::uint32_t i = 0; i < dwords; ++i) {
    const auto slot = frame_.slots.find(esp + 4 * i);
    if (slot == frame_.slots.end() || !std::exchange(slot->second.outgoing, false)) continue;
    if (!callee.inputs.contains(static_cast<InputId>(first_stack_input + i)) &&
        !callee.addressed.empty()) {
      pass(slot->second.value, as_integer);
    }
  }
  if (!callee.exit) return;

  const Frame& exit = *callee.exit;
  const Value requested = frame_[Register::eax];
  for (const Register reg : scratch_registers) {
    const StateSet all = state_of(reg);
    if (exit[reg] == Value::of_input(static_cast<InputId>(reg))) continue;
    frame_[reg] = {};
    frame_.untouched = (frame_.untouched & ~all) | (exit.untouched & all);
    frame_.unread &= ~all;
    frame_.used = (frame_.used & ~all) | (exit.used & all);
    if (reg == Register::eax) frame_.byte_result = exit.byte_result;
  }
  frame_.x87_depth = std::clamp(frame_.x87_depth + exit.x87_depth, -8, 8);
  if (!callee.moves_frame()) {
    set_esp({.kind = Kind::stack, .offset = esp + *callee.popped.begin()});
  } else if (exit[Register::ebp].kind == Kind::stack) {  // An SEH prologue.
    frame_[Register::ebp] = {.kind = Kind::stack, .offset = esp - 4 + exit[Register::ebp].offset};
    set_esp({});
  } else if (callee.inputs.contains(static_cast<InputId>(Register::ebp))) {  // Its epilogue.
    set_esp(sum(frame_[Register::ebp], {.kind = Kind::constant, .offset = 4}));
    frame_[Register::ebp] = Value::of_input(static_cast<InputId>(Register::ebp));
  } else {  // A stack probe.
    set_esp(requested.kind == Kind::constant
                ? Value{.kind = Kind::stack, .offset = esp - requested.offset}
                : Value{});
  }
}

std::uint32_t UsageTracker::outgoing_dwords() const {
  std::uint32_t dwords = 0;
  while (frame_.slot(frame_.esp() + 4 * dwords).outgoing) ++dwords;
  return dwords;
}

void UsageTracker::call_unknown(const Instruction& instruction, const Import* import) {
  const ImportShape shape = import != nullptr ? shape_of(*import) : ImportShape{};
  const std::uint32_t popped = popped_.at(instruction.address);
  const std::uint32_t removed = popped != 0 ? popped : removed_after(image_, instruction);
  const bool pops = shape.pops.value_or(popped != 0);
  std::uint32_t dwords = outgoing_dwords();
  if (removed != 0) dwords = std::min(dwords, removed / 4);
  dwords = shape.dwords.value_or(dwords);

  const std::uint32_t esp = frame_.esp();
  for (std::uint32_t i = 0; i < dwords; ++i) {
    if (import != nullptr && import->name.contains("printf")) pass_list(i);
    pass(frame_.slot(esp + 4 * i).value, shape.use_of(i));
    if (frame_.slots.contains(esp + 4 * i)) frame_.slots[esp + 4 * i].outgoing = false;
  }
  if (import != nullptr) {
    // Arguments pushed for a later call only ever add to the count.
    ImportCall& known = usage_.imports.try_emplace(import->slot, dwords, pops).first->second;
    known.dwords = std::min(known.dwords, dwords);
  }
  if (popped != 0) set_esp({.kind = Kind::stack, .offset = esp + popped});
  for (const Register reg : scratch_registers) frame_[reg] = {};
  const StateSet eax = state_of(Register::eax);
  const StateSet edx = state_of(Register::edx);
  frame_.untouched =
      (frame_.untouched & ~eax) | edx | (shape.result == Prototype::Result::none ? eax : 0);
  frame_.unread &= ~(eax | edx);
  frame_.used &= ~eax;
  frame_.byte_result = false;
  const bool real = shape.result ? shape.result == Prototype::Result::st0
                                 : frame_.x87_depth <= 0 && takes_x87_result(image_, instruction);
  frame_.x87_depth += (real ? 1 : 0) - shape.x87_arguments;
}

void UsageTracker::leave(std::uint32_t popped) {
  Value result = frame_[Register::eax];
  result.copies &= 0x06;  // `mov eax, ecx` before a return uses ECX; an untouched EAX is no use.
  if (result.copies != 0) use(result, as_integer);
  usage_.popped.insert(popped);
  if (frame_.esp() != 0 || usage_.popped.size() > 1) usage_.coherent = false;
  if (!usage_.exit) usage_.exit = frame_;
  usage_.exit->join(frame_);
}

}  // namespace doppel::emu
