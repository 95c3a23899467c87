#include "emu/analysis/prototype.hpp"

#include <algorithm>
#include <array>

#include "emu/analysis/known_imports.hpp"
#include "emu/analysis/usage.hpp"

namespace doppel::emu {
namespace {

using CallStyle = Prototype::CallStyle;
using Result = Prototype::Result;

constexpr StateSet eax_state = state_of(Register::eax);
constexpr StateSet edx_state = state_of(Register::edx);

void infer_result(const Image& image, Address function, const Usage& usage, Prototype& prototype) {
  if (!usage.exit) {
    prototype.notes.emplace_back("No return was found.");
    return;
  }
  const Frame& exit = *usage.exit;
  const CallerUse callers = use_by_callers(image, callers_of(image, function));
  const auto changes = [&](Register reg) {
    return exit[reg] != Value::of_input(static_cast<InputId>(reg));
  };
  const bool read = (callers.read & eax_state) != 0 && changes(Register::eax);
  const bool left = (exit.untouched & eax_state) == 0;
  const bool returns_this =
      exit[Register::eax] == Value::of_input(static_cast<InputId>(Register::ecx));
  const bool pair =
      (callers.read & edx_state) != 0
          ? changes(Register::edx) && (exit.untouched & edx_state) == 0
          : ((exit.used | exit.untouched) & edx_state) == 0 && (exit.unread & edx_state) != 0;
  // In doubt there is a result: comparing one too many is noticed at once, and one too few never.
  if (exit.x87_depth > 0) {
    prototype.result = Result::st0;
    prototype.result_certain = usage.coherent;
  } else if (read || returns_this ||
             (left && ((exit.unread & eax_state) != 0 ||
                       ((exit.used & eax_state) == 0 && callers.ignoring == 0)))) {
    const bool byte = exit.byte_result && (callers.read & eax_state & ~StateSet{1}) == 0;
    prototype.result = pair ? Result::edx_eax : byte ? Result::al : Result::eax;
    prototype.result_certain = read && (!pair || (callers.read & edx_state) != 0);
  } else {
    prototype.result_certain = !changes(Register::eax);
    if (left)
      prototype.notes.emplace_back(
          "EAX is set on every path, but nothing shows it to be a result.");
  }
  if (exit.x87_depth < 0) prototype.notes.emplace_back("It takes an argument on the x87 stack.");
}

void infer_parameters(const Usage& usage, Prototype& prototype) {
  const auto add = [&](InputId id) {
    const auto found = usage.inputs.find(id);
    ParameterUse parameter = found != usage.inputs.end() ? found->second : ParameterUse{};
    if (usage.addressed.contains(id))
      parameter.kind = std::max(parameter.kind, ParameterUse::Kind::integer);
    const bool sized =
        parameter.kind == ParameterUse::Kind::integer || parameter.kind == ParameterUse::Kind::real;
    if (!sized || parameter.size == 0 || (id < first_stack_input && parameter.size > 4))
      parameter.size = 4;
    if (id < first_stack_input) parameter.reg = all_registers[id];
    if (parameter.reg && parameter.kind == ParameterUse::Kind::real)
      parameter.kind = ParameterUse::Kind::integer;
    prototype.parameters.push_back(parameter);
  };
  for (const Register reg : {Register::ecx, Register::edx, Register::eax, Register::ebx,
                             Register::esi, Register::edi, Register::ebp}) {
    if (usage.inputs.contains(static_cast<InputId>(reg))) add(static_cast<InputId>(reg));
  }
  prototype.variadic = usage.variadic && prototype.popped == 0;
  const std::uint32_t end =
      prototype.variadic ? *usage.variadic : first_stack_input + usage.stack_dwords();
  for (std::uint32_t id = first_stack_input; id < end;
       id += prototype.parameters.back().size == 8 ? 2 : 1) {
    add(static_cast<InputId>(id));
  }
  const auto last = static_cast<InputId>(end - 1);
  if (prototype.variadic) {
    prototype.notes.emplace_back(
        "It seems to take a variable number of arguments; add those that matter.");
  } else if (prototype.popped == 0 && usage.addressed.contains(last) &&
             !usage.inputs.contains(last)) {
    prototype.notes.emplace_back(
        "Only the address of the last argument is used: it may be the first of a variable number.");
  }
}

CallStyle convention_of(const Prototype& prototype) {
  std::vector<Register> registers;
  for (const ParameterUse& parameter : prototype.parameters) {
    if (parameter.reg) registers.push_back(*parameter.reg);
  }
  if (registers.empty()) return prototype.popped != 0 ? CallStyle::stdcall : CallStyle::cdecl;
  const bool cleans = prototype.popped != 0 || registers.size() == prototype.parameters.size();
  if (cleans && registers == std::vector{Register::ecx}) return CallStyle::thiscall;
  if (cleans && registers == std::vector{Register::ecx, Register::edx}) return CallStyle::fastcall;
  return CallStyle::registers;
}

}  // namespace

CallerUse use_by_callers(const Image& image, std::span<const Address> sites) {
  CallerUse use;
  for (const Address site : sites) {
    StateSet live = eax_state | edx_state;
    Address address = site + 5;
    for (int i = 0; i < 16 && live != 0; ++i) {
      const std::optional<Instruction> next = decode(image.from(address), address);
      if (!next || next->flow == Flow::ret || next->flow == Flow::trap) break;
      if (!next->is_padding()) use.read |= next->reads & live;
      if (next->is(Op::test, Op::cmp)) use.tested |= next->reads & live;
      for (const StateSet reg : {eax_state, edx_state}) {
        if ((next->writes & reg) != 0 || next->flow == Flow::call) live &= ~reg;
      }
      if (next->flow == Flow::jump && !next->target) break;
      address = next->flow == Flow::jump ? *next->target : next->next();
    }
    if ((live & eax_state) == 0) ++use.ignoring;
    if (++use.sites == 200) break;
  }
  return use;
}

Prototype function_prototype(UsageAnalysis& analysis, Address function) {
  const Usage& usage = analysis.of(function);
  Prototype prototype{.popped = usage.popped.empty() ? 0 : *usage.popped.begin()};
  infer_parameters(usage, prototype);
  infer_result(analysis.image(), function, usage, prototype);
  prototype.convention = convention_of(prototype);
  // A register that is only passed on may be a leftover that a callee never wanted.
  const auto doubtful = [](const ParameterUse& parameter) {
    return parameter.reg && !parameter.certain;
  };
  prototype.convention_certain =
      usage.coherent && usage.exit && std::ranges::none_of(prototype.parameters, doubtful);
  // Only a callee that pops shows arguments that it never reads.
  prototype.count_certain = prototype.convention_certain && prototype.popped != 0;
  if (!usage.coherent) {
    prototype.notes.emplace_back(
        "The stack could not be followed on every path, so arguments may be missing.");
  }
  return prototype;
}

Prototype import_prototype(const Import& import, const Usage& caller) {
  const ImportShape shape = shape_of(import);
  const auto seen = caller.imports.find(import.slot);
  const ImportCall call = seen != caller.imports.end() ? seen->second : ImportCall{};
  const std::uint32_t dwords = shape.dwords.value_or(call.dwords);
  const bool pops = shape.pops.value_or(call.pops);
  Prototype prototype{.convention = pops ? CallStyle::stdcall : CallStyle::cdecl,
                      .popped = pops ? 4 * dwords : 0,
                      .result = shape.result.value_or(Result::eax),
                      .convention_certain = shape.pops.has_value(),
                      .count_certain = shape.dwords.has_value(),
                      .result_certain = shape.result.has_value()};
  if (shape.real_arguments) {
    prototype.parameters.assign(dwords / 2,
                                {.kind = ParameterUse::Kind::real, .size = 8, .certain = true});
  } else {
    for (std::uint32_t i = 0; i < dwords; ++i) prototype.parameters.push_back(shape.use_of(i));
  }
  if (shape.x87_arguments != 0)
    prototype.notes.emplace_back("It takes an argument on the x87 stack.");
  return prototype;
}

std::string_view name_of(CallStyle convention) {
  constexpr std::array names{"cdecl", "stdcall", "thiscall", "fastcall", "registers"};
  return names[static_cast<std::size_t>(convention)];
}

std::string_view name_of(Result result) {
  constexpr std::array names{"none", "al", "eax", "edx:eax", "st0"};
  return names[static_cast<std::size_t>(result)];
}

std::string_view name_of(ParameterUse::Kind kind) {
  constexpr std::array names{"unused", "integer", "real", "pointer", "function"};
  return names[static_cast<std::size_t>(kind)];
}

}  // namespace doppel::emu
