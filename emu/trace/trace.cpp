#include "emu/trace/trace.hpp"

#include <fmt/ranges.h>

#include "emu/support/format.hpp"

namespace doppel::emu {

std::optional<std::uint64_t> Trace::value_of(const Step& step, const Operand& operand) const {
  const std::uint64_t mask = operand.size >= 8 ? ~0ULL : (1ULL << 8 * operand.size) - 1;
  switch (operand.kind) {
    case Operand::Kind::general_register:
      return step.registers[static_cast<std::size_t>(operand.reg)] >> (operand.high_byte ? 8 : 0) &
             mask;
    case Operand::Kind::immediate: return operand.value & mask;
    case Operand::Kind::memory:
      for (const Access& access : accesses_of(step)) {
        if (!access.write) return access.value & mask;
      }
      return {};
    default: return {};
  }
}

std::string Trace::describe(const Step& step) const {
  const Instruction& instruction = *step.instruction;
  std::vector<std::string> values;
  if (instruction.uses_fpu && (instruction.reads & x87_state) != 0) {
    values.push_back(fmt::format("st0 = {}", step.floats[0]));
  }
  std::size_t floats = 0;
  for (const Operand& operand : instruction.operands) {
    if (operand.bank == Operand::Bank::xmm && floats < step.floats.size()) {
      const double value = step.floats[floats++];
      if (operand.read) values.push_back(fmt::format("{} = {}", operand.text, value));
    }
    const std::optional<std::uint64_t> value = value_of(step, operand);
    if (!operand.read || !value || operand.kind == Operand::Kind::immediate) continue;
    const std::string name = operand.kind == Operand::Kind::memory ? "memory" : operand.text;
    const auto number = static_cast<std::int32_t>(*value);
    const bool small = operand.size <= 4 && number > -0x100000 && number < 0x100000;
    std::string text =
        small ? fmt::format("{} = {}", name, number) : fmt::format("{} = 0x{:X}", name, *value);
    if (values.empty() || values.back() != text) values.push_back(std::move(text));
  }
  if (values.empty()) return fmt::format("{}  {}", instruction.address, instruction.text);
  return fmt::format("{}  {:<28} ; {}", instruction.address, instruction.text,
                     fmt::join(values, ", "));
}

}  // namespace doppel::emu
