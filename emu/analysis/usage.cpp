#include "emu/analysis/usage.hpp"

#include <algorithm>

#include "emu/analysis/known_imports.hpp"
#include "emu/analysis/usage_tracker.hpp"

namespace doppel::emu {
namespace {

/// A crash handler copies every register into a report. They are not its arguments, nor its
/// callers'.
void forget_captured_registers(Usage& usage) {
  for (const Register reg : {Register::ebx, Register::esi, Register::edi}) {
    const auto found = usage.inputs.find(static_cast<InputId>(reg));
    if (found == usage.inputs.end() || found->second.kind != ParameterUse::Kind::integer) return;
  }
  usage.inputs.erase(usage.inputs.begin(), usage.inputs.lower_bound(first_stack_input));
}

}  // namespace

std::uint32_t Usage::stack_dwords() const {
  std::uint32_t end = first_stack_input;
  if (!inputs.empty()) end = std::max(end, inputs.rbegin()->first + 1U);
  if (!addressed.empty()) end = std::max(end, *addressed.rbegin() + 1U);
  const std::uint32_t removed = popped.empty() ? 0 : *popped.begin() / 4;
  return removed != 0 ? std::min<std::uint32_t>(removed, input_limit - first_stack_input)
                      : end - first_stack_input;
}

bool Usage::moves_frame() const {
  // A lost ESP is far from the entry's, whatever was pushed and popped since.
  constexpr std::uint32_t margin = 0x10000;
  constexpr Address lost{Frame::lost_stack};
  return exit && AddressRange{lost - margin, lost + margin}.contains(Address{exit->esp()});
}

const ControlFlow& UsageAnalysis::flow_of(Address function) {
  const auto [known, added] = flows_.try_emplace(function);
  if (added) known->second = follow(image_, function);
  return known->second;
}

StackEffect UsageAnalysis::effect_of(const Instruction& call) {
  using enum StackEffect::Kind;
  if (const Import* import = import_reached(image_, call)) {
    const ImportShape shape = shape_of(*import);
    if (shape.known != nullptr && shape.known->passing == KnownFunction::Passing::frame)
      return {moves_frame};
    if (shape.pops == false) return {exact};
    if (shape.dwords) return {exact, 4 * *shape.dwords};
    return {shape.pops ? pops_its_arguments : unknown};
  }
  if (!call.target) return {};
  const auto [known, added] = effects_.try_emplace(*call.target);
  if (!added) return known->second;
  bool takes_a_size = false;
  bool sets_frame = false;
  for (const auto& [address, instruction] : flow_of(*call.target).instructions) {
    if (instruction.flow == Flow::ret)
      known->second = {exact, instruction.operands.empty() ? 0 : instruction.operands[0].value};
    if (!instruction.is(Op::mov, Op::xchg, Op::lea)) continue;
    const Operand& source = instruction.operands[1];
    takes_a_size |= (instruction.writes & state_of(Register::esp)) != 0 &&
                    (instruction.reads & (state_of(Register::eax) | state_of(Register::ecx))) != 0;
    sets_frame |= instruction.is(Op::lea) && instruction.operands[0].is_register(Register::ebp) &&
                  source.base == Register::esp && source.value <= 16 &&
                  address - *call.target < 48 && source.value > 0;
  }
  if (takes_a_size || sets_frame) known->second = {moves_frame};
  return known->second;
}

const std::map<Address, std::uint32_t>& UsageAnalysis::popped_in(Address function) {
  const auto [known, added] = popped_.try_emplace(function);
  if (added) {
    known->second = popped_at_calls(flow_of(function), function,
                                    [this](const Instruction& call) { return effect_of(call); });
  }
  return known->second;
}

const Usage& UsageAnalysis::of(Address function, int depth) {
  for (int deeper = depth_limit; deeper >= depth; --deeper) {
    if (const auto found = known_.find({function, deeper}); found != known_.end())
      return found->second;
  }
  const ControlFlow& flow = flow_of(function);
  const std::map<Address, std::uint32_t>& popped = popped_in(function);

  std::map<Address, Frame> frames;
  std::set<Address> open;
  if (!flow.instructions.empty()) {
    frames[function] = Frame::at_entry();
    open.insert(function);
  }
  // Uses are noted in a second pass: until the frames settle, a loop looks like its first turn.
  for (Usage unsettled; !open.empty();) {
    const Instruction& instruction = flow.instructions.at(open.extract(open.begin()).value());
    Frame frame = frames.at(instruction.address);
    UsageTracker(*this, depth, popped, frame, unsettled).run(instruction);
    for (const Address next : flow.successors(instruction)) {
      if (!flow.instructions.contains(next)) continue;
      const auto [known, added] = frames.try_emplace(next, frame);
      if (added || known->second.join(frame)) open.insert(next);
    }
  }
  Usage usage{.coherent = flow.unresolved.empty() && !frames.empty()};
  for (const auto& [address, before] : frames) {
    const Instruction& instruction = flow.instructions.at(address);
    Frame frame = before;
    const Value& ebp = before[Register::ebp];
    usage.stack_pointers[address] = {
        before.esp(), ebp.kind == Value::Kind::stack ? std::optional(ebp.offset) : std::nullopt};
    UsageTracker(*this, depth, popped, frame, usage).run(instruction);
    for (const Address next : flow.successors(instruction)) {
      const auto after = frames.find(next);
      if (after == frames.end() ? instruction.flow != Flow::call
                                : after->second.esp() != frame.esp())
        usage.coherent = false;
    }
  }
  forget_captured_registers(usage);
  return known_[{function, depth}] = std::move(usage);
}

}  // namespace doppel::emu
