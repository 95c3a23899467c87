#include "emu/analysis/call_sites.hpp"

#include <algorithm>
#include <cstdlib>

namespace doppel::emu {
namespace {

using enum Register;

constexpr StateSet saved_registers = state_of(ebx) | state_of(ebp) | state_of(esi) | state_of(edi);

/// What `add esp`, `sub esp` or `lea esp, [esp+n]` adds.
std::optional<std::int32_t> added_to_esp(const Instruction& instruction) {
  if (!instruction.is(Op::add, Op::sub, Op::lea) || !instruction.operands[0].is_register(esp))
    return {};
  const Operand& source = instruction.operands[1];
  const auto amount = static_cast<std::int32_t>(source.value);
  if (instruction.is(Op::lea))
    return source.base == esp && !source.index ? std::optional(amount) : std::nullopt;
  if (source.kind != Operand::Kind::immediate) return {};
  return instruction.is(Op::add) ? amount : static_cast<std::int32_t>(0 - source.value);
}

class Balancer {
 public:
  Balancer(const ControlFlow& flow, Address entry,
           const std::function<StackEffect(const Instruction&)>& effect_of) {
    std::map<Address, std::uint32_t> numbers{{entry, 0}};
    nodes_.push_back({&flow.instructions.at(entry)});
    for (std::size_t at = 0; at < nodes_.size(); ++at) {
      const Instruction& instruction = *nodes_[at].instruction;
      if (instruction.flow == Flow::call) nodes_[at].effect = effect_of(instruction);
      for (const Address to : flow.successors(instruction)) {
        const auto found = flow.instructions.find(to);
        if (found == flow.instructions.end()) continue;
        const auto [known, added] = numbers.try_emplace(to, nodes_.size());
        if (added) nodes_.push_back({&found->second});
        nodes_[at].next.push_back(known->second);
      }
    }
  }

  std::map<Address, std::uint32_t> solve() && {
    std::int64_t best = imbalance(true);
    for (bool improved = true; best > 0 && improved && work_ < work_limit;)
      improved = improve(best);
    std::map<Address, std::uint32_t> popped;
    for (const Node& node : nodes_) {
      if (node.instruction->flow == Flow::call) popped[node.instruction->address] = node.popped;
    }
    return popped;
  }

 private:
  static constexpr std::uint64_t work_limit = 20'000'000;

  struct Node {
    const Instruction* instruction;
    std::vector<std::uint32_t> next;
    StackEffect effect;
    std::uint32_t popped = 0;
    std::uint32_t pushed = 0;  ///< For a call, the bytes of arguments that were pushed for it.
  };
  struct State {
    bool is_reached = false;
    std::optional<std::int32_t> esp, ebp;
    std::array<std::optional<std::int32_t>, 8> saved_at;
    std::uint32_t pushed = 0;  ///< Bytes of arguments that no call has taken yet.
    StateSet written = 0;
  };

  /// Makes the one change that helps most.
  bool improve(std::int64_t& best) {
    Node* chosen = nullptr;
    std::uint32_t choice = 0;
    for (Node& node : nodes_) {
      if (node.instruction->flow != Flow::call || node.effect.kind >= StackEffect::Kind::exact)
        continue;
      const std::uint32_t before = node.popped;
      // Windows' own functions are the least likely to be guessed wrongly.
      const std::int64_t handicap = node.effect.kind == StackEffect::Kind::unknown ? 0 : 1;
      for (node.popped = 0; node.popped <= std::max(node.pushed, 16U) && work_ < work_limit;
           node.popped += 4) {
        // A callee removes all of its arguments or none.
        const bool is_odd = node.popped != 0 && node.popped != node.pushed;
        if (const std::int64_t cost = imbalance(false) + handicap + (is_odd ? 2 : 0); cost < best) {
          best = cost;
          chosen = &node;
          choice = node.popped;
        }
      }
      node.popped = before;
    }
    if (chosen == nullptr) return false;
    chosen->popped = choice;
    best = imbalance(false);
    return true;
  }

  /// The first change of ESP after a call shows who removes the arguments.
  [[nodiscard]] std::uint32_t first_guess(const Node& call, std::uint32_t pushed) const {
    if (call.effect.kind >= StackEffect::Kind::exact) return call.effect.bytes;
    const Node* node = &call;
    for (int steps = 0; steps < 8 && node->next.size() == 1; ++steps) {
      node = &nodes_[node->next[0]];
      const Instruction& next = *node->instruction;
      if ((next.writes & state_of(esp)) == 0) continue;
      const std::int32_t added = next.is(Op::pop) && (next.writes & saved_registers) == 0
                                     ? 4
                                     : added_to_esp(next).value_or(0);
      // GCC stores arguments into room that it keeps, and takes back what a callee pops.
      if (added < 0 && pushed == 0) return static_cast<std::uint32_t>(-added);
      if (added > 0 && call.effect.kind == StackEffect::Kind::unknown) return 0;
      break;
    }
    return pushed;
  }

  /// How far ESP is from where it must be, summed over joins, restores and returns.
  std::int64_t imbalance(bool guesses) {
    std::vector<State> states(nodes_.size());
    states[0] = {.is_reached = true, .esp = 0};
    cost_ = 0;
    work_ += nodes_.size();
    // The nodes are in an order in which each comes after one that leads to it.
    for (std::size_t at = 0; at < nodes_.size(); ++at) {
      State state = states[at];
      if (guesses && nodes_[at].instruction->flow == Flow::call)
        nodes_[at].popped = first_guess(nodes_[at], nodes_[at].pushed = state.pushed);
      run(nodes_[at], state);
      for (const std::uint32_t next : nodes_[at].next) {
        if (states[next].is_reached) expect(state.esp, states[next].esp);
        if (!states[next].is_reached) states[next] = state;
      }
    }
    return cost_;
  }

  void expect(std::optional<std::int32_t> actual, std::optional<std::int32_t> wanted) {
    if (actual && wanted) cost_ += std::abs(std::int64_t{*actual} - *wanted);
  }

  void run(const Node& node, State& state) {
    const Instruction& instruction = *node.instruction;
    const auto move = [&](std::int32_t bytes) {
      if (state.esp) *state.esp = static_cast<std::int32_t>(std::int64_t{*state.esp} + bytes);
      state.pushed = static_cast<std::uint32_t>(
          std::clamp<std::int64_t>(std::int64_t{state.pushed} - bytes, 0, 256));
    };
    const Operand* first = instruction.operands.empty() ? nullptr : instruction.operands.data();
    const bool of_register = first != nullptr && first->kind == Operand::Kind::general_register;
    const StateSet named = of_register ? state_of(first->reg) : 0;
    if (instruction.flow == Flow::call) {
      move(instruction.target == instruction.next() ? -4 : static_cast<std::int32_t>(node.popped));
      if (node.effect.kind != StackEffect::Kind::exact) state.pushed = 0;
      if (node.effect.kind == StackEffect::Kind::moves_frame) state = {true, {}, {}, {}, 0, ~0ULL};
    } else if (instruction.flow == Flow::ret) {
      expect(state.esp, 0);
    } else if (instruction.is(Op::push, Op::pushf)) {
      move(-4);
      const bool saves = (named & saved_registers & ~state.written) != 0;
      if (saves) state.saved_at[std::to_underlying(first->reg)] = state.esp;
      // `push ecx` in a prologue makes room for a local.
      if (saves || (named != 0 && (state.written & ~state_of(ebp)) == 0 && pushes_twice(node)))
        state.pushed = 0;
    } else if (instruction.is(Op::pop, Op::popf)) {
      if (of_register) expect(state.esp, state.saved_at[std::to_underlying(first->reg)]);
      move(4);
    } else if (const std::optional<std::int32_t> added = added_to_esp(instruction)) {
      const bool makes_room = *added < 0 && !fills_room(node);
      move(*added);
      if (makes_room) state.pushed = 0;
    } else if (instruction.is(Op::mov) && first->is_register(ebp)) {
      state.ebp = instruction.operands[1].is_register(esp) ? state.esp : std::nullopt;
    } else if ((instruction.writes & state_of(esp)) != 0) {
      state.esp = esp_from_frame(instruction, state.ebp);
      state.pushed = 0;
    }
    state.written |= instruction.writes & general_state & ~state_of(esp);
  }

  /// Whether what follows a push is no call, and no push of an argument.
  [[nodiscard]] bool pushes_twice(const Node& node) const {
    if (node.next.size() != 1) return false;
    const Instruction& next = *nodes_[node.next[0]].instruction;
    return next.flow != Flow::call && (!next.is(Op::push) || (next.reads & saved_registers) != 0);
  }

  /// Visual C++ passes a double with `sub esp, 8; fstp [esp]`.
  [[nodiscard]] bool fills_room(const Node& node) const {
    if (node.next.size() != 1 || node.instruction->operands[1].value != 8) return false;
    const Instruction& next = *nodes_[node.next[0]].instruction;
    return next.is(Op::fstp, Op::fst) && next.operands[0].base == esp;
  }

  static std::optional<std::int32_t> esp_from_frame(const Instruction& instruction,
                                                    std::optional<std::int32_t> frame) {
    if (!frame) return {};
    if (instruction.is(Op::leave)) return *frame + 4;
    if (instruction.is(Op::mov) && instruction.operands[1].is_register(ebp)) return frame;
    if (instruction.is(Op::lea) && instruction.operands[1].base == ebp)
      return static_cast<std::int32_t>(static_cast<std::uint32_t>(*frame) +
                                       instruction.operands[1].value);
    return {};
  }

  std::vector<Node> nodes_;
  std::int64_t cost_ = 0;
  std::uint64_t work_ = 0;
};

}  // namespace

std::map<Address, std::uint32_t> popped_at_calls(
    const ControlFlow& flow, Address entry,
    const std::function<StackEffect(const Instruction&)>& effect_of) {
  if (!flow.instructions.contains(entry)) return {};
  return Balancer(flow, entry, effect_of).solve();
}

bool takes_x87_result(const Image& image, const Instruction& call) {
  std::int32_t depth = 0;
  Address address = call.next();
  for (int steps = 0; steps < 24; ++steps) {
    const std::optional<Instruction> next = code_at(image, address);
    if (!next || next->flow == Flow::call || next->flow == Flow::ret ||
        (next->flow == Flow::jump && !next->target))
      return false;
    address = next->flow == Flow::jump ? *next->target : next->next();
    if (group_of(next->op) != OpGroup::x87 || (next->writes & x87_state) == 0 ||
        next->is(Op::wait, Op::fnop, Op::fnclex, Op::fninit))
      continue;
    std::int32_t needed = next->loads_x87() ? 0 : std::max(1, -next->x87_change());
    for (const Operand& operand : next->operands) {
      if (operand.bank == Operand::Bank::x87) needed = std::max(needed, operand.number + 1);
    }
    if (needed > depth) return true;
    depth += next->x87_change();
  }
  return false;
}

}  // namespace doppel::emu
