#include "harness/judge/signatures.hpp"

#include "emu/image/known_functions.hpp"

namespace doppel {
namespace {

using emu::Op;

std::uint32_t stack_dwords(const emu::CallLayout& layout) { return (layout.frame_size - 4) / 4; }

std::string takes_more(std::uint32_t dwords, const emu::CallLayout& layout) {
  return dwords > stack_dwords(layout)
             ? fmt::format("takes {} dwords on the stack, not {}", dwords, stack_dwords(layout))
             : "";
}

const emu::KnownFunction* known_function(const emu::Image& image, const Target& target,
                                         Address address) {
  for (const emu::Import& import : image.imports) {
    if (import.slot == target.slot || (target.name != nullptr && import.name == target.name))
      return emu::find_known_function(import);
  }
  const std::optional<emu::Instruction> first = emu::code_at(image, address);
  const emu::Import* import =
      first && first->flow == emu::Flow::jump ? emu::import_reached(image, *first) : nullptr;
  return import != nullptr ? emu::find_known_function(*import) : nullptr;
}

}  // namespace

Signatures::Signatures(const World& world, CallLog& calls, const EmulatedSide& original,
                       emu::Locals& locals)
    : world_(world), calls_(calls), original_(original), locals_(locals) {
  for (const Routine::Call& call : world.schema.routine.calls) {
    const std::size_t index = callees_.size();
    const Address address = original.targets.callees[index];
    const emu::KnownFunction* known = known_function(original.image, call.callee->target, address);
    callees_.push_back(known != nullptr                        ? from_name(*known, index)
                       : emu::code_at(original.image, address) ? from_code(address, index)
                                                               : Callee{});
  }
}

Signatures::Callee Signatures::from_name(const emu::KnownFunction& function, std::size_t index) {
  const Marshaller& marshaller = calls_.marshallers[index];
  std::string omitted = takes_more(function.dwords, marshaller.layout);
  for (std::size_t at = 0; at < marshaller.arguments.size() && omitted.empty(); ++at) {
    PointeeLog::Reach& reach = calls_.reaches[index][at];
    const emu::BufferArgument* buffer = function.buffer_at(marshaller.arguments[at].word);
    if (buffer != nullptr && !reach.is_exact) reach = {0, true, buffer->read ? buffer : nullptr};
  }
  return {std::move(omitted), !function.variadic};
}

Signatures::Callee Signatures::from_code(Address address, std::size_t index) {
  const Marshaller& marshaller = calls_.marshallers[index];
  const emu::Usage& usage = locals_.analysis.of(address);
  if (!usage.coherent) return {};
  const auto input_of = [](const Location& location) {
    return location.reg ? static_cast<emu::InputId>(*location.reg)
                        : emu::stack_input(static_cast<std::uint32_t>(location.offset))
                              .value_or(emu::input_limit);
  };
  for (std::size_t at = 0; at < marshaller.arguments.size(); ++at) {
    const auto use =
        usage.inputs.find(input_of(marshaller.layout.words[marshaller.arguments[at].word]));
    PointeeLog::Reach& reach = calls_.reaches[index][at];
    if (use != usage.inputs.end() && !reach.is_exact) reach.bytes = use->second.read;
  }
  for (const auto& [input, use] : usage.inputs) {
    const bool is_declared =
        std::ranges::contains(marshaller.layout.words, input, input_of) ||
        (marshaller.layout.result_pointer && input_of(*marshaller.layout.result_pointer) == input);
    if (input < emu::first_stack_input && use.certain && !is_declared) {
      return {fmt::format("takes an argument in {}", name_of(all_registers[input])), true};
    }
  }
  if (usage.variadic)
    return {takes_more(*usage.variadic - emu::first_stack_input, marshaller.layout), false};
  return {takes_more(usage.stack_dwords(), marshaller.layout), usage.addressed.empty()};
}

/// Whether the caller put a dword right after the declared arguments, and then dropped it unread.
bool Signatures::passes_more(const emu::Trace& trace, std::size_t step,
                             const emu::CallLayout& layout) {
  const Address slot = trace.steps[step].esp() + layout.frame_size;
  const auto access_at = [&](std::size_t index) -> const emu::Access* {
    const std::span<const emu::Access> accesses = trace.accesses_of(trace.steps[index]);
    const auto found = std::ranges::find_if(
        accesses, [&](const emu::Access& access) { return access.range.contains(slot); });
    return found == accesses.end() ? nullptr : &*found;
  };
  constexpr std::size_t window = 2000;
  std::size_t store = step;
  while (store > 0 && step - store < window && access_at(store) == nullptr) --store;
  const emu::Access* stored = access_at(store);
  const emu::Instruction& storing = *trace.steps[store].instruction;
  if (stored == nullptr || !stored->write || storing.flow == emu::Flow::call || storing.size == 0 ||
      (!storing.is(Op::push) && storing.operands[0].base != Register::esp))
    return false;
  // A push of a register as it came in saves it, or makes room for a local.
  if (storing.is(Op::push) && storing.operands[0].kind == emu::Operand::Kind::general_register) {
    const auto reg = static_cast<std::size_t>(storing.operands[0].reg);
    if (trace.steps[store].registers[reg] == EmulatedSide::usual_garbage) return false;
  }
  for (const auto [address, kind] : locals_.marks_at(trace, step)) {
    if (address == slot || (kind == emu::FrameMark::Kind::taken &&
                            address > trace.steps[step].esp() && address < slot))
      return false;
  }
  for (std::size_t later = step + 1; later < trace.steps.size() && later - step < window; ++later) {
    const emu::Instruction& instruction = *trace.steps[later].instruction;
    const emu::Access* access = access_at(later);
    const bool drops =
        instruction.is(Op::pop) && (instruction.operands[0].is_register(Register::ecx) ||
                                    instruction.operands[0].is_register(Register::edx));
    if (access != nullptr) return access->write || drops;
    // With just the declared ones removed, it is an argument of a call that is yet to come.
    if (trace.steps[later].esp() >= slot) return trace.steps[later].esp() > slot;
  }
  return false;
}

std::string Signatures::omitted_argument(const TracedRun& run) {
  if (run.call_steps.empty()) return {};
  const std::vector<LoggedCall> calls = calls_.read(run.outcome.calls);
  for (std::size_t index = 0; index < std::min(calls.size(), run.call_steps.size()); ++index) {
    const std::uint32_t callee = calls[index].callee;
    const emu::CallLayout& layout = calls_.marshallers[callee].layout;
    std::string omitted = callees_[callee].omitted;
    const std::size_t step = run.call_steps[index];
    if (omitted.empty() && !callees_[callee].is_count_known &&
        layout.kind == Convention::Kind::cdecl && step < run.trace.steps.size() &&
        passes_more(run.trace, step, layout)) {
      omitted =
          fmt::format("is given more than the {} bytes declared, at {}", 4 * stack_dwords(layout),
                      run.trace.steps[step - 1].instruction->address);
    }
    if (omitted.empty()) continue;
    return fmt::format(
        "the callee {} {}, so an argument was not compared; add it to the Callee's signature, and "
        "pass it in the port",
        world_.schema.routine.calls[callee].callee->name, omitted);
  }
  return {};
}

std::string Signatures::omitted_result(bool has_effects) {
  using Result = emu::Prototype::Result;
  const Routine& routine = world_.schema.routine;
  const emu::CallLayout& layout = calls_.routine.layout;
  if (routine.ignores("result") || layout.kind == Convention::Kind::fragment ||
      !routine.exits.empty() || layout.result.size > 0)
    return {};
  const emu::Prototype prototype =
      emu::function_prototype(locals_.analysis, original_.targets.entry);
  if (prototype.result != Result::none && (prototype.result_certain || !has_effects)) {
    return fmt::format(
        "the original {} in {}, and the port returns nothing; return it, or add "
        ".ignores(\"result\")",
        prototype.result_certain ? "has callers that use its result"
                                 : "does nothing but leave a result",
        name_of(prototype.result));
  }
  if (has_effects || original_.models_used().empty()) return {};
  return fmt::format(
      "all that the original does is call {}, whose model has no effect, so nothing was compared; "
      "declare it as a Callee, with stub()",
      *original_.models_used().begin());
}

}  // namespace doppel
