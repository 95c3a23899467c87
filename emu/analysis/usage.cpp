#include "emu/analysis/usage.hpp"

#include <algorithm>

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

const Usage& UsageAnalysis::of(Address function, int depth) {
  for (int deeper = depth_limit; deeper >= depth; --deeper) {
    if (const auto found = known_.find({function, deeper}); found != known_.end())
      return found->second;
  }
  if (!flows_.contains(function)) flows_[function] = follow(image_, function);
  const ControlFlow& flow = flows_[function];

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
    UsageTracker(*this, depth, frame, unsettled).run(instruction);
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
    UsageTracker(*this, depth, frame, usage).run(instruction);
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
