#include "harness/search/comparisons.hpp"

#include <bit>
#include <optional>

#include "emu/support/format.hpp"

namespace doppel {
namespace {

using emu::Op;
using emu::Operand;
using Kind = Comparison::Kind;

std::int64_t extend(std::uint64_t bits, std::uint32_t size) {
  const std::uint32_t spare = 64 - 8 * size;
  return static_cast<std::int64_t>(bits << spare) >> spare;
}

Comparison at_step(const emu::Trace& trace, std::size_t index, Kind kind, std::uint32_t size) {
  return {.site = trace.steps[index].instruction->address.value,
          .kind = kind,
          .size = size,
          .step = index};
}

std::optional<Comparison> float_comparison(const emu::Trace& trace, std::size_t index) {
  const emu::Step& step = trace.steps[index];
  const emu::Instruction& instruction = *step.instruction;
  if (!instruction.compares_into_status() && !instruction.compares_into_flags() &&
      !instruction.compares_into_mask())
    return {};
  double right = instruction.op == Op::ftst ? 0 : step.floats[1];
  for (const Operand& operand : instruction.operands) {
    // A trace holds only the top two x87 registers.
    if (operand.bank == Operand::Bank::x87 && operand.number > 1) return {};
    if (operand.kind != Operand::Kind::memory) continue;
    const std::uint64_t bits = trace.value_of(step, operand).value_or(0);
    if (instruction.is(Op::ficom, Op::ficomp)) {
      right = static_cast<double>(extend(bits, operand.size));
    } else {
      right = operand.size == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                                : std::bit_cast<double>(bits);
    }
  }
  Comparison comparison = at_step(trace, index, Kind::floating, 8);
  comparison.left = std::bit_cast<std::uint64_t>(step.floats[0]);
  comparison.right = std::bit_cast<std::uint64_t>(right);
  return comparison;
}

/// What the step wrote to its first operand.
std::optional<std::uint64_t> result_of(const emu::Trace& trace, std::size_t index) {
  const Operand& operand = trace.steps[index].instruction->operands[0];
  if (operand.kind == Operand::Kind::general_register && index + 1 < trace.steps.size()) {
    return trace.value_of(trace.steps[index + 1], operand);
  }
  for (const emu::Access& access : trace.accesses_of(trace.steps[index])) {
    if (access.write) return access.value;
  }
  return {};
}

/// What the flags say after an integer instruction.
std::optional<Comparison> flag_comparison(const emu::Trace& trace, std::size_t index) {
  const emu::Step& step = trace.steps[index];
  const emu::Instruction& instruction = *step.instruction;
  const std::vector<Operand>& operands = instruction.operands;
  if (operands.empty() || operands[0].size == 0 || operands[0].size > 4) return {};
  Comparison comparison = at_step(trace, index, Kind::order, operands[0].size);
  std::optional<std::uint64_t> left = trace.value_of(step, operands[0]);
  std::optional<std::uint64_t> right = trace.value_of(step, operands.back());
  if (!left || !right) return {};

  if (instruction.op == Op::cmps) {
    right = trace.accesses_of(step).back().value;
  } else if (instruction.is(Op::test, Op::and_, Op::bt)) {
    const std::uint64_t mask = instruction.op == Op::bt ? 1ULL << (*right % 32) : *right;
    if (!operands[0].same_as(operands.back())) {
      comparison.kind = Kind::bits;
      comparison.mask = mask & comparison.all_bits();
    }
    left = *left & mask;
    right = 0;
  } else if (!instruction.is(Op::cmp, Op::sub, Op::sbb, Op::scas)) {
    left = result_of(trace, index);
    right = 0;
  }
  if (!left) return {};
  comparison.left = *left & comparison.all_bits();
  comparison.right = *right & comparison.all_bits();
  return comparison;
}

/// The operand of a negation or of a signed division.
std::optional<Comparison> sign_comparison(const emu::Trace& trace, std::size_t index) {
  const emu::Step& step = trace.steps[index];
  const emu::Instruction& instruction = *step.instruction;
  const std::vector<Operand>& operands = instruction.operands;
  Comparison comparison = at_step(trace, index, Kind::sign, 4);
  if (instruction.op == Op::cdq) {
    comparison.left = step.registers[static_cast<std::size_t>(Register::eax)];
  } else if (instruction.op == Op::neg ||
             (instruction.op == Op::sar && operands.size() == 2 && operands[1].value == 31)) {
    comparison.size = operands[0].size;
    comparison.left = trace.value_of(step, operands[0]).value_or(0);
  } else {
    return {};
  }
  comparison.right = comparison.all_bits() / 2 + 1;
  return comparison;
}

std::optional<Comparison> main_comparison(const emu::Trace& trace, std::size_t index) {
  return trace.steps[index].instruction->uses_fpu ? float_comparison(trace, index)
                                                  : flag_comparison(trace, index);
}

}  // namespace

long double Comparison::number(std::uint64_t bits) const {
  if (kind == Kind::floating) return std::bit_cast<double>(bits);
  return is_unsigned ? static_cast<long double>(bits)
                     : static_cast<long double>(extend(bits, size));
}

std::string Comparison::describe() const {
  if (kind == Kind::bits)
    return fmt::format("the bits 0x{:X} of the mask 0x{:X} with 0", left, mask);
  const auto text = [this](std::uint64_t bits) {
    if (kind == Kind::floating) return fmt::to_string(std::bit_cast<double>(bits));
    const std::int64_t value = is_unsigned ? static_cast<std::int64_t>(bits) : extend(bits, size);
    return value > -0x100000 && value < 0x100000 ? fmt::to_string(value)
                                                 : fmt::format("0x{:X}", bits);
  };
  return fmt::format("{} with {}", text(left), text(right));
}

std::vector<Comparison> comparisons_in(const emu::Trace& trace, Address only) {
  constexpr std::size_t nothing = ~std::size_t{0};
  std::vector<Comparison> found;
  const auto add = [&](std::optional<Comparison> comparison) {
    if (comparison) found.push_back(std::move(*comparison));
    return comparison ? found.size() - 1 : nothing;
  };
  // Most instructions set flags that nothing reads, so a step counts only once they are used.
  std::size_t setter = nothing;
  std::size_t entry = nothing;
  std::size_t float_step = nothing;
  std::size_t status_step = nothing;
  for (std::size_t index = 0; index < trace.steps.size(); ++index) {
    const emu::Instruction& instruction = *trace.steps[index].instruction;
    const bool is_wanted = !only || instruction.address == only;
    const bool is_table = instruction.flow == emu::Flow::jump && !instruction.target;
    if ((instruction.reads & emu::flags_state) != 0 || is_table) {
      if (setter != nothing && (!only || trace.steps[setter].instruction->address == only)) {
        entry = add(main_comparison(trace, setter));
      }
      setter = nothing;
      if (entry != nothing && (instruction.flow != emu::Flow::next || instruction.selects())) {
        found[entry].branches.push_back(instruction.address);
      }
      if (entry != nothing && !only) {
        found[entry].is_equality = instruction.condition == emu::Condition::e ||
                                   instruction.condition == emu::Condition::ne;
        found[entry].is_unsigned |=
            instruction.condition && emu::is_unsigned(*instruction.condition);
      }
    }
    if (is_wanted) add(sign_comparison(trace, index));

    if (instruction.uses_fpu) {
      if (instruction.op == Op::fnstsw) status_step = index;
      if (instruction.compares_into_status()) float_step = index;
      // SSE compares that give a mask set no flags.
      if (is_wanted && instruction.compares_into_mask()) add(float_comparison(trace, index));
    } else if (instruction.repeats && trace.steps[index].access_count == 0) {
      // The closing turn of a `rep` compares nothing.
      continue;
    }
    if ((instruction.writes & emu::flags_state) != 0) {
      // After `fnstsw`, a `test ah` or a `sahf` only passes on what the x87 compared.
      const bool relays =
          status_step != nothing && index - status_step <= 3 && !instruction.uses_fpu;
      setter = relays ? float_step : index;
      entry = status_step = nothing;
    }
  }
  return found;
}

std::optional<Comparison> term_at(const emu::Trace& trace, std::size_t step) {
  const emu::Instruction& instruction = *trace.steps[step].instruction;
  if (!instruction.is(Op::xor_, Op::sub, Op::add) ||
      instruction.operands[0].same_as(instruction.operands[1]))
    return {};
  std::optional<Comparison> term = flag_comparison(trace, step);
  if (!term) return {};
  if (instruction.op == Op::xor_) {
    term->right =
        trace.value_of(trace.steps[step], instruction.operands[1]).value_or(0) & term->all_bits();
    term->left ^= term->right;
  }
  term->is_term = term->is_equality = true;
  return term;
}

std::vector<Comparison> comparisons_in(const std::vector<PortCompare>& log) {
  std::vector<Comparison> found;
  found.reserve(log.size());
  for (const PortCompare& compare : log) {
    Comparison& comparison =
        found.emplace_back(Comparison{.site = compare.site, .in_port = true, .size = compare.size});
    comparison.left = compare.left & comparison.all_bits();
    comparison.right = compare.right & comparison.all_bits();
  }
  return found;
}

}  // namespace doppel
