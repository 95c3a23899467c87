#include "emu/analysis/impossible.hpp"

#include <map>

#include "emu/analysis/inference.hpp"

namespace doppel::emu {
namespace {

/// Carries knowledge along the control flow until it settles, and notes what can happen on the way.
class Prover {
 public:
  explicit Prover(const ControlFlow& flow) : flow_(flow) {}

  /// Lets runs start at `entry`, with nothing known.
  void enter(Address entry) { arrive(entry, {}, false); }

  void settle() {
    while (!open_.empty()) {
      const Group group = open_.extract(open_.begin()).value();
      run(flow_.instructions.at(group.address), Knowledge(known_.at(group).knowledge));
    }
  }

  [[nodiscard]] Impossible what_never_happened() const {
    Impossible never;
    for (const auto& [address, instruction] : flow_.instructions) {
      if (!reached_.contains(address)) never.instructions.insert(address);
      for (const Choice outcome : {Choice{address, false}, Choice{address, true}}) {
        if (instruction.selects() && !outcomes_.contains(outcome)) never.outcomes.insert(outcome);
      }
    }
    for (const auto& [branch, destinations] : flow_.directions) {
      for (const Address to : destinations) {
        if (!taken_.contains({branch, to})) never.directions.emplace(branch, to);
      }
    }
    return never;
  }

 private:
  /// Runs are kept apart for as long as their flags differ. That is what ties a branch to the
  /// values that were compared.
  struct Group {
    Address address;
    FlagSet flags;
    std::uint8_t result_in_ah = 0;

    auto operator<=>(const Group&) const = default;
  };
  struct Entry {
    Knowledge knowledge;
    std::uint32_t turns = 0;  ///< How often a jump backwards has changed it.
  };

  void run(const Instruction& instruction, const Knowledge& before) {
    if (!instruction.condition) return go_on(instruction, before, flow_.successors(instruction));
    for (const bool held : {false, true}) {
      Knowledge decided = before;
      decided.flags = before.flags & FlagSet::where(held ? *instruction.condition
                                                         : negated(*instruction.condition));
      if (decided.flags.empty()) continue;
      outcomes_.insert({instruction.address, held});
      go_on(instruction, decided,
            {held && instruction.target ? *instruction.target : instruction.next()});
    }
  }

  void go_on(const Instruction& instruction, const Knowledge& before,
             const std::vector<Address>& destinations) {
    for (const Knowledge& after : knowledge_after(instruction, before)) {
      for (const Address to : destinations) {
        if (instruction.flow != Flow::next) taken_.emplace(instruction.address, to);
        arrive(to, after, to <= instruction.address);
      }
    }
  }

  /// Every loop has a jump backwards, so widening there is enough to make the search end.
  void arrive(Address address, const Knowledge& knowledge, bool backwards) {
    constexpr std::uint32_t exact_turns = 2;
    if (!flow_.instructions.contains(address)) return;
    reached_.insert(address);
    const Group group{address, knowledge.flags, knowledge.result_in_ah};
    const auto found = known_.find(group);
    if (found == known_.end()) {
      known_.emplace(group, Entry{knowledge});
    } else {
      Entry& entry = found->second;
      if (!entry.knowledge.join(knowledge, backwards && entry.turns >= exact_turns)) return;
      if (backwards) ++entry.turns;
    }
    open_.insert(group);
  }

  const ControlFlow& flow_;
  std::map<Group, Entry> known_;
  std::set<Group> open_;
  std::set<Address> reached_;
  std::set<std::pair<Address, Address>> taken_;
  std::set<Choice> outcomes_;
};

/// The instructions that no path from `entry` leads to, possible or not.
std::set<Address> unconnected_in(const ControlFlow& flow, Address entry) {
  std::set<Address> left;
  for (const auto& [address, instruction] : flow.instructions) left.insert(address);
  for (std::vector<Address> open{entry}; !open.empty();) {
    const Address address = open.back();
    open.pop_back();
    if (left.erase(address) == 0) continue;
    for (const Address next : flow.successors(flow.instructions.at(address))) open.push_back(next);
  }
  return left;
}

}  // namespace

Impossible impossible_in(const ControlFlow& flow, Address entry) {
  if (!flow.unresolved.empty()) return {};
  Prover prover(flow);
  prover.enter(entry);
  // Code is also entered in ways that the flow does not show, wherever it is called or its address
  // is taken: a `finally` block, or a return address that is pushed by hand.
  for (const Address address : unconnected_in(flow, entry)) prover.enter(address);
  for (const auto& [address, instruction] : flow.instructions) {
    if (instruction.flow == Flow::branch || instruction.flow == Flow::jump) continue;
    for (const Operand& operand : instruction.operands) {
      if (operand.kind == Operand::Kind::immediate || instruction.op == Op::lea) {
        prover.enter(Address{operand.value});
      }
    }
  }
  prover.settle();
  return prover.what_never_happened();
}

}  // namespace doppel::emu
