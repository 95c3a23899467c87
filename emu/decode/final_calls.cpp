#include "emu/decode/final_calls.hpp"

#include "emu/decode/control_flow.hpp"
#include "emu/image/known_functions.hpp"

namespace doppel::emu {
namespace {

constexpr int depth_limit = 3;
constexpr std::size_t size_limit = 200;

bool never_returns(const KnownFunction* function) {
  return function != nullptr && !function->returns;
}

/// `__fastfail`, which ends the process.
bool is_fast_fail(const Instruction& instruction) {
  return instruction.op == Op::int_ && instruction.operands[0].value == 0x29;
}

}  // namespace

bool FinalCalls::is_final(const Instruction& call, int depth) {
  const bool is_through_slot = !call.target && call.operands[0].is_absolute();
  if (image_.final_callees.contains(is_through_slot ? Address{call.operands[0].value}
                                                    : call.target.value_or(Address{})))
    return true;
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

// TerminateProcess(GetCurrentProcess(), ...), as the C runtime's fatal errors end.
bool FinalCalls::kills_own_process(const Instruction& call) const {
  const auto calls = [&](const std::optional<Instruction>& instruction, std::string_view name) {
    const Import* import = instruction ? import_reached(image_, *instruction) : nullptr;
    return import != nullptr && import->name == name;
  };
  if (call.flow != Flow::call || !calls(call, "GetCurrentProcess")) return false;
  const std::optional<Instruction> push = code_at(image_, call.next());
  return push && push->op == Op::push && push->operands[0].is_register(Register::eax) &&
         calls(code_at(image_, push->next()), "TerminateProcess");
}

bool FinalCalls::always_ends(Address entry, int depth) {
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
    if (is_fast_fail(*instruction) || kills_own_process(*instruction) ||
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

}  // namespace doppel::emu
