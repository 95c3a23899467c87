#include "emu/decode/control_flow.hpp"

#include <functional>

#include "emu/decode/jump_table.hpp"
#include "emu/image/known_functions.hpp"
#include "emu/support/files.hpp"

namespace doppel::emu {
namespace {

std::optional<Instruction> code_at(const Image& image, Address address) {
  if (!image.is_code(address)) return {};
  std::optional<Instruction> instruction = decode(image.from(address), address);
  return instruction && instruction->mnemonic == "int3" ? std::nullopt : instruction;
}

bool never_returns(const KnownFunction* function) {
  return function != nullptr && !function->returns;
}

/// Finds callees whose every path ends the process or throws. Missing code may return.
class FinalCalls {
 public:
  explicit FinalCalls(const Image& image) : image_(image) {}

  bool is_final(const Instruction& call, int depth = 0) {
    if (const Import* import = import_reached(image_, call)) {
      return never_returns(find_known_function(*import));
    }
    if (!call.target) return false;
    const auto name = image_.names.find(*call.target);
    if (name != image_.names.end() && never_returns(find_known_symbol(name->second))) return true;
    if (depth == depth_limit) return false;
    const auto [known, added] = known_.try_emplace({*call.target, depth}, false);
    if (added) known->second = always_ends(*call.target, depth + 1);
    return known->second;
  }

 private:
  static constexpr int depth_limit = 3;
  static constexpr std::size_t size_limit = 200;

  /// TerminateProcess(GetCurrentProcess(), ...), as the C runtime's fatal errors end.
  [[nodiscard]] bool kills_own_process(const Instruction& call) const {
    const auto calls = [&](const std::optional<Instruction>& instruction, std::string_view name) {
      const Import* import = instruction ? import_reached(image_, *instruction) : nullptr;
      return import != nullptr && import->name == name;
    };
    if (call.flow != Flow::call || !calls(call, "GetCurrentProcess")) return false;
    const std::optional<Instruction> push = code_at(image_, call.next());
    return push && push->text == "push eax" &&
           calls(code_at(image_, push->next()), "TerminateProcess");
  }

  bool always_ends(Address entry, int depth) {
    std::set<Address> seen;
    std::vector<Address> open{entry};
    bool ends = false;
    while (!open.empty()) {
      const Address address = open.back();
      open.pop_back();
      if (!seen.insert(address).second) continue;
      const std::optional<Instruction> instruction = code_at(image_, address);
      if (!instruction || seen.size() > size_limit) return false;
      const bool leaves =
          instruction->flow == Flow::call || import_reached(image_, *instruction) != nullptr;
      if (instruction->text == "int 0x29" || kills_own_process(*instruction) ||
          (leaves && is_final(*instruction, depth))) {
        ends = true;
        continue;
      }
      const std::vector<Address> next = ControlFlow{}.successors(*instruction);
      if (next.empty()) return false;
      open.insert(open.end(), next.begin(), next.end());
    }
    return ends;
  }

  const Image& image_;
  std::map<std::pair<Address, int>, bool> known_;
};

ControlFlow explore(const Image& image, Address entry, const std::function<bool(Address)>& enters) {
  ControlFlow flow;
  FinalCalls final_calls(image);
  Predecessors predecessors;
  std::map<Address, std::set<Address>> tables;
  std::vector<Address> open{entry};
  const auto link = [&](Address from, Address to) {
    if (enters(to) && predecessors[to].insert(from).second) open.push_back(to);
  };
  while (!open.empty()) {
    const Address address = open.back();
    open.pop_back();
    if (auto found = flow.instructions.contains(address) ? std::nullopt : code_at(image, address)) {
      const Instruction& instruction = flow.instructions[address] = std::move(*found);
      if (instruction.flow == Flow::call && final_calls.is_final(instruction)) {
        flow.final_calls.insert(address);
      }
      const std::vector<Address> next = flow.successors(instruction);
      for (const Address to : next) link(address, to);
      if (instruction.flow == Flow::branch) flow.directions[address] = next;
      if (instruction.flow == Flow::jump && next.empty() &&
          import_reached(image, instruction) == nullptr) {
        tables.try_emplace(address);
      }
    }
    if (!open.empty()) continue;
    // A table's cases can lead back to it with new indexes, so tables are read until none grows.
    flow.unresolved.clear();
    for (auto& [jump, targets] : tables) {
      const auto more = table_targets(image, flow, predecessors, flow.instructions.at(jump));
      if (more.empty()) flow.unresolved.insert(jump);
      targets.insert(more.begin(), more.end());
      for (const Address to : more) link(jump, to);
    }
  }
  for (const auto& [jump, targets] : tables) {
    if (!targets.empty()) flow.directions[jump].assign(targets.begin(), targets.end());
  }
  return flow;
}

}  // namespace

std::vector<Address> ControlFlow::successors(const Instruction& instruction) const {
  if (instruction.flow == Flow::ret || instruction.flow == Flow::trap ||
      final_calls.contains(instruction.address)) {
    return {};
  }
  if (instruction.flow == Flow::jump) {
    if (instruction.target) return {*instruction.target};
    const auto table = directions.find(instruction.address);
    return table == directions.end() ? std::vector<Address>{} : table->second;
  }
  if (instruction.flow == Flow::branch && instruction.target != instruction.next()) {
    return {*instruction.target, instruction.next()};
  }
  return {instruction.next()};
}

ControlFlow follow(const Image& image, Address entry, const std::set<Address>& stops) {
  return explore(image, entry, [&](Address address) { return !stops.contains(address); });
}

ControlFlow follow_within(const Image& image, Address entry, AddressRange window) {
  return explore(image, entry, [&](Address address) { return window.contains(address); });
}

std::vector<Address> callers_of(const Image& image, Address function) {
  std::vector<Address> callers;
  for (const Section& section : image.sections) {
    if (!section.executable) continue;
    const std::string_view code =
        as_text(image.from(section.range.begin)).substr(0, section.range.size());
    for (std::size_t at = 0; (at = code.find('\xE8', at)) < code.size() && at + 5 <= code.size();
         ++at) {
      const Address site = section.range.begin + static_cast<std::uint32_t>(at);
      if (site + 5 + *image.dword_at(site + 1) == function) callers.push_back(site);
    }
  }
  return callers;
}

const Import* import_reached(const Image& image, const Instruction& instruction) {
  if (instruction.flow != Flow::call && instruction.flow != Flow::jump) return nullptr;
  std::optional<Instruction> thunk;
  const Instruction* last = &instruction;
  // Incremental linking puts a second jump before the thunk.
  for (int hops = 0; last->target && hops < 2; ++hops) {
    thunk = code_at(image, *last->target);
    if (!thunk || thunk->flow != Flow::jump) return nullptr;
    last = &*thunk;
  }
  if (last->operands.size() != 1) return nullptr;
  const Operand& slot = last->operands[0];
  const bool absolute =
      slot.kind == Operand::Kind::memory && !slot.base && !slot.index && !slot.in_fs;
  return absolute ? image.import_at(Address{slot.value}) : nullptr;
}

}  // namespace doppel::emu
