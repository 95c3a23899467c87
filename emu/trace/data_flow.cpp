#include "emu/trace/data_flow.hpp"

#include <algorithm>
#include <set>

namespace doppel::emu {
namespace {

/// What an instruction reads as data, leaving out what only forms addresses.
StateSet data_read_by(const Instruction& instruction) {
  StateSet addressing = state_of(Register::esp);
  StateSet data = 0;
  for (const Operand& operand : instruction.operands) {
    if (operand.kind == Operand::Kind::memory && (operand.read || operand.written)) {
      if (operand.base) addressing |= state_of(*operand.base);
      if (operand.index) addressing |= state_of(*operand.index);
    }
    if (operand.kind == Operand::Kind::general_register && operand.read) {
      data |= state_of(operand.reg);
    }
  }
  return instruction.reads & (~addressing | data);
}

/// Walks a trace backwards, keeping the set of places that the value still depends on.
class Dependencies {
 public:
  Dependencies(const Trace& trace, const Place& place) : trace_(trace), state_(place.state) {
    for (const AddressRange range : place.memory) add(range);
  }

  [[nodiscard]] bool empty() const { return state_ == 0 && bytes_.empty(); }

  /// True if the step wrote something that is depended on. Its inputs then are.
  bool absorb(const Step& step) {
    bool wrote = (step.instruction->writes & state_) != 0;
    for (const Access& access : trace_.accesses_of(step)) {
      if (!access.write) continue;
      const auto first = bytes_.lower_bound(access.range.begin);
      const auto last = bytes_.lower_bound(access.range.end);
      wrote |= first != last;
      bytes_.erase(first, last);
    }
    if (!wrote) return false;
    state_ = (state_ & ~step.instruction->writes) | data_read_by(*step.instruction);
    for (const Access& access : trace_.accesses_of(step)) {
      if (!access.write) add(access.range);
    }
    return true;
  }

 private:
  void add(AddressRange range) {
    for (Address byte = range.begin; byte < range.end; byte = byte + 1) bytes_.insert(byte);
  }

  const Trace& trace_;
  StateSet state_;
  std::set<Address> bytes_;
};

bool only_moves(const Instruction& instruction) {
  return instruction.is(Op::mov, Op::push, Op::pop, Op::xchg, Op::pusha, Op::popa, Op::movs,
                        Op::movd, Op::movq, Op::movss, Op::movsd, Op::movaps, Op::movups,
                        Op::movapd, Op::fld, Op::fxch);
}

bool inputs_differ(const Trace& first, const Trace& second, std::size_t index) {
  const Step& one = first.steps[index];
  const Step& other = second.steps[index];
  for (std::uint32_t byte = 0; byte < 32; ++byte) {
    const std::uint32_t difference = one.registers[byte / 4] ^ other.registers[byte / 4];
    if ((one.instruction->reads >> byte & 1) != 0 && (difference >> 8 * (byte % 4) & 0xFF) != 0) {
      return true;
    }
  }
  return !std::ranges::equal(first.accesses_of(one), second.accesses_of(other),
                             [](const Access& left, const Access& right) {
                               return left.write || left.value == right.value;
                             });
}

}  // namespace

std::vector<std::size_t> slice(const Trace& trace, std::size_t end, const Place& place,
                               std::size_t limit) {
  std::vector<std::size_t> steps;
  Dependencies dependencies(trace, place);
  while (end-- > 0 && steps.size() < limit && !dependencies.empty()) {
    if (dependencies.absorb(trace.steps[end])) steps.push_back(end);
  }
  return steps;
}

std::optional<std::size_t> producer(const Trace& trace, const std::vector<std::size_t>& slice) {
  if (slice.empty()) return {};
  const auto found = std::ranges::find_if(
      slice, [&](std::size_t index) { return !only_moves(*trace.steps[index].instruction); });
  return found == slice.end() ? slice.front() : *found;
}

std::optional<std::size_t> garbage_source(const Trace& first, const Trace& second,
                                          std::size_t place_step, const Place& place) {
  const auto parted =
      std::ranges::mismatch(first.steps, second.steps, {}, &Step::instruction, &Step::instruction);
  const auto end = static_cast<std::size_t>(parted.in1 - first.steps.begin());
  const bool same_path = end == first.steps.size() && end == second.steps.size();
  if (end == 0) return {};

  const Place cause = same_path ? place : Place{first.steps[end - 1].instruction->reads};
  std::vector<std::size_t> steps = slice(first, same_path ? place_step : end - 1, cause, 4096);
  if (!same_path) steps.insert(steps.begin(), end - 1);
  std::optional<std::size_t> earliest;
  for (const std::size_t index : steps) {
    if (!inputs_differ(first, second, index)) continue;
    // `push ecx` only makes room for a local: the read of that local says more.
    if (earliest && first.steps[index].instruction->op == Op::push) continue;
    earliest = index;
  }
  return earliest;
}

}  // namespace doppel::emu
