#include "emu/analysis/locals.hpp"

#include <algorithm>

namespace doppel::emu {

const Locals::Offsets& Locals::offsets_in(Address function) {
  using enum FrameMark::Kind;
  const auto [known, added] = offsets_.try_emplace(function);
  Offsets& offsets = known->second;
  if (!added) return offsets;
  for (const auto& [address, pointers] : analysis.of(function).stack_pointers) {
    const Instruction& instruction = analysis.flow_of(function).instructions.at(address);
    // `pop ecx` only drops an argument or a local.
    const bool drops = instruction.is(Op::pop) &&
                       (instruction.writes & (state_of(Register::eax) | state_of(Register::ecx) |
                                              state_of(Register::edx))) != 0;
    if (instruction.is(Op::pop, Op::ret) && !drops)
      offsets.emplace_back(pointers.esp, instruction.is(Op::ret) ? back : saved);
    if (instruction.is(Op::leave) && pointers.ebp) offsets.emplace_back(*pointers.ebp, saved);
    if (instruction.is(Op::mov) && instruction.operands[1].is_register(Register::esp))
      offsets.emplace_back(pointers.esp, taken);
    for (const Operand& operand : instruction.operands) {
      if (operand.kind != Operand::Kind::memory) continue;
      const std::optional<std::uint32_t> base = operand.base == Register::esp   ? pointers.esp
                                                : operand.base == Register::ebp ? pointers.ebp
                                                                                : std::nullopt;
      if (!base) continue;
      if (operand.index || instruction.is(Op::lea)) {
        offsets.emplace_back(*base + operand.value, taken);
      } else if (operand.read) {
        offsets.emplace_back(*base + operand.value, read);
      }
    }
  }
  std::ranges::sort(offsets);
  offsets.erase(std::ranges::unique(offsets).begin(), offsets.end());
  return offsets;
}

void Locals::add_marks(Address function, Address entry_esp, Address site, Address esp,
                       std::vector<FrameMark>& marks) {
  const auto& pointers = analysis.of(function).stack_pointers;
  const auto now = pointers.find(site);
  // Once ESP has been aligned, offsets from it count from another place than the entry's.
  const Address aligned = now != pointers.end() ? esp - now->second.esp : Address{};
  for (const auto& [offset, kind] : offsets_in(function)) {
    const bool is_near_entry =
        std::abs(static_cast<std::int64_t>(static_cast<std::int32_t>(offset))) < 0x100000;
    marks.push_back({(is_near_entry ? entry_esp : aligned) + offset, kind});
  }
}

std::vector<FrameMark> Locals::marks_at(const Trace& trace, std::size_t step) {
  const auto esp_at = [&](std::size_t index) {
    return trace.steps[index].registers[static_cast<std::size_t>(Register::esp)];
  };
  struct Running {
    std::size_t first_step, last_step;
  };
  std::vector<Running> functions{{0, 0}};
  for (std::size_t index = 1; index <= step; ++index) {
    while (functions.size() > 1 && esp_at(index) > esp_at(functions.back().first_step))
      functions.pop_back();
    // A stub or a model is one step, with no code.
    if (trace.steps[index].instruction->is_callee()) continue;
    if (trace.steps[index - 1].instruction->flow == Flow::call) functions.push_back({index, index});
    functions.back().last_step = index;
  }

  std::vector<FrameMark> marks;
  for (const auto [first, last] : functions) {
    add_marks(trace.steps[first].instruction->address, trace.steps[first].esp(),
              trace.steps[last].instruction->address, trace.steps[last].esp(), marks);
  }
  std::ranges::sort(marks, {}, &FrameMark::address);
  return marks;
}

}  // namespace doppel::emu
