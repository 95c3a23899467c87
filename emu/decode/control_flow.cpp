#include "emu/decode/control_flow.hpp"

#include <functional>

#include "emu/decode/final_calls.hpp"
#include "emu/decode/jump_table.hpp"
#include "emu/support/files.hpp"

namespace doppel::emu {
namespace {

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

std::optional<Instruction> code_at(const Image& image, Address address) {
  if (!image.can_run(address)) return {};
  std::optional<Instruction> instruction = decode(image.from(address), address);
  return instruction && instruction->op == Op::int3 ? std::nullopt : instruction;
}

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

std::map<Address, std::vector<Address>> direct_calls(const Image& image) {
  std::map<Address, std::vector<Address>> calls;
  for (const Section& section : image.sections) {
    if (!section.executable) continue;
    const std::string_view code =
        as_text(image.from(section.range.begin)).substr(0, section.range.size());
    for (std::size_t at = 0; (at = code.find('\xE8', at)) < code.size() && at + 5 <= code.size();
         ++at) {
      const Address site = section.range.begin + static_cast<std::uint32_t>(at);
      const Address target = site + 5 + *image.dword_at(site + 1);
      if (image.range().contains(target)) calls[target].push_back(site);
    }
  }
  return calls;
}

std::vector<Address> callers_of(const Image& image, Address function) {
  return direct_calls(image)[function];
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
  return slot.is_absolute() ? image.import_at(Address{slot.value}) : nullptr;
}

}  // namespace doppel::emu
