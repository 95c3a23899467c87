#include "harness/pairing/signature.hpp"

#include <algorithm>
#include <ranges>

namespace doppel::diff {
namespace {

using Registers = std::vector<Register>;

Registers registers_used(const emu::Usage& usage, bool may_be_private) {
  Registers used;
  for (const Register reg : {eax, ecx, edx, ebx, esi, edi}) {
    if ((may_be_private || reg == ecx || reg == edx) &&
        usage.inputs.contains(static_cast<emu::InputId>(reg)))
      used.push_back(reg);
  }
  return used;
}

/// With those that come earlier in their convention, and are passed although they are not used.
Registers in_order(const Registers& used) {
  const auto has = [&](Register reg) { return std::ranges::contains(used, reg); };
  if (has(ebx) || has(esi) || has(edi)) return used;
  // GCC's order for static functions, then that of `fastcall` and `thiscall`.
  Registers order = has(eax) ? Registers{eax, edx, ecx} : Registers{ecx, edx};
  while (!order.empty() && !has(order.back())) order.pop_back();
  return order;
}

/// Clang passes floats to a static function in SSE registers.
bool takes_sse_arguments(const emu::ControlFlow& flow, Address entry) {
  emu::StateSet unset = emu::xmm_state(0) | emu::xmm_state(1) | emu::xmm_state(2);
  for (auto at = flow.instructions.find(entry);
       at != flow.instructions.end() && at->second.flow != emu::Flow::call; ++at) {
    if ((at->second.reads & unset) != 0) return true;
    if (at->second.flow == emu::Flow::ret) break;
    unset &= ~at->second.writes;
  }
  return false;
}

std::uint32_t popped_by(const emu::Usage& usage) {
  return usage.popped.empty() ? 0 : *usage.popped.begin();
}

const emu::ParameterUse* use_at(const emu::Usage& usage, const Location& location) {
  const auto id =
      static_cast<emu::InputId>(location.reg ? std::to_underlying(*location.reg)
                                             : emu::first_stack_input + location.offset / 4 - 1);
  static const emu::ParameterUse whole{.kind = emu::ParameterUse::Kind::integer, .size = 4};
  // A struct or a `va_list` goes on from the argument whose address is taken.
  if (!location.reg && !usage.addressed.empty() && id >= *usage.addressed.begin()) return &whole;
  const auto found = usage.inputs.find(id);
  const bool is_used =
      found != usage.inputs.end() && found->second.kind != emu::ParameterUse::Kind::unused;
  return is_used ? &found->second : nullptr;
}

}  // namespace

Location Signature::location_of(std::uint32_t index, Build build) const {
  if (index < arguments.size()) return arguments[index].location[build];
  return slot(static_cast<std::int32_t>(4 * (index + 1 - register_count[build])));
}

std::uint32_t Signature::index_at(std::uint32_t offset, Build build) const {
  const auto found = std::ranges::find_if(arguments, [&](const Argument& argument) {
    const Location& location = argument.location[build];
    return !location.reg && std::cmp_equal(location.offset, offset);
  });
  return found != arguments.end() ? static_cast<std::uint32_t>(found - arguments.begin())
                                  : offset / 4 - 1 + register_count[build];
}

Signature signature_of(const Pairing& pairing, PairId function) {
  const Counterparts& pair = pairing[function];
  Signature signature;
  Both<const emu::Usage*> usage{};
  Both<Registers> registers;
  for (const Build build : both_builds) {
    Binary& binary = pairing.binary(build);
    usage[build] = &binary.usage.of(pair.start(build));
    // Only a compiler that sees every caller makes up a convention. Link-time optimisation does,
    // and GCC's symbols would show it as `static`.
    const bool may_be_private = pair.is_local || binary.image.linker_version[0] != 2;
    registers[build] = registers_used(*usage[build], may_be_private);
    signature.may_take_more |= !usage[build]->coherent || !usage[build]->addressed.empty() ||
                               !binary.usage.flow_of(pair.start(build)).unresolved.empty();
    signature.is_rewritten |=
        pair.is_local &&
        takes_sse_arguments(binary.usage.flow_of(pair.start(build)), pair.start(build));
  }
  const Both<std::uint32_t> on_stack{usage[original]->stack_dwords(),
                                     usage[rebuilt]->stack_dwords()};
  Registers either;
  std::ranges::set_union(registers[original], registers[rebuilt], std::back_inserter(either));
  const bool one_has_all = either == registers[original] || either == registers[rebuilt];
  const bool pop_alike = popped_by(*usage[original]) == popped_by(*usage[rebuilt]);
  const bool are_alike = one_has_all && (on_stack[original] == on_stack[rebuilt] ||
                                         (pop_alike && registers[original] == registers[rebuilt]));
  Both<std::uint32_t> counts{};
  for (const Build build : both_builds) {
    registers[build] = in_order(are_alike ? either : registers[build]);
    signature.register_count[build] = static_cast<std::uint32_t>(registers[build].size());
    counts[build] = signature.register_count[build] + on_stack[build];
  }
  signature.conventions_differ = registers[original] != registers[rebuilt];

  Both<std::uint32_t> used_counts{};
  for (std::uint32_t index = 0; index < std::ranges::max(counts); ++index) {
    Signature::Argument argument{.size = 4};
    for (const Build build : both_builds) {
      argument.location[build] = index < registers[build].size()
                                     ? registers[build][index]
                                     : signature.location_of(index, build);
      const emu::ParameterUse* use = use_at(*usage[build], argument.location[build]);
      if (use == nullptr) {
        if (usage[build]->coherent || argument.location[build].reg) argument.size = 0;
        continue;
      }
      ++used_counts[build];
      if (use->kind == emu::ParameterUse::Kind::integer && use->size != 0)
        argument.size = std::min(argument.size, use->size);
      argument.read = std::max(argument.read, use->read);
      argument.written = std::max(argument.written, use->written);
    }
    const bool is_fixed = std::ranges::any_of(both_builds, [&](Build build) {
      const Location& location = argument.location[build];
      const emu::Usage& own = *usage[build];
      return location.reg || popped_by(own) != 0 || own.addressed.empty() ||
             emu::first_stack_input + location.offset / 4 - 1 < *own.addressed.begin();
    });
    if (is_fixed) signature.fixed_count = index + 1;
    signature.arguments.push_back(argument);
  }
  signature.is_rewritten |=
      pair.is_local && used_counts[original] != used_counts[rebuilt] &&
      (signature.conventions_differ || signature.register_count[original] > 0);
  return signature;
}

std::vector<Signature> other_orders(const Signature& signature) {
  constexpr std::size_t most_arguments = 5;
  std::vector<Signature> others;
  if (!signature.conventions_differ) return others;
  const Build moved =
      signature.register_count[original] > signature.register_count[rebuilt] ? original : rebuilt;
  std::vector<std::size_t> order(
      std::from_range, std::views::iota(0UZ, std::min(signature.arguments.size(), most_arguments)));
  while (std::ranges::next_permutation(order).found) {
    Signature other = signature;
    std::vector<std::int32_t> offsets;
    for (std::size_t index = 0; index < order.size(); ++index) {
      const Location& location = other.arguments[index].location[moved] =
          signature.arguments[order[index]].location[moved];
      if (!location.reg) offsets.push_back(location.offset);
    }
    // No convention changes the order of what is on the stack.
    if (std::ranges::is_sorted(offsets)) others.push_back(std::move(other));
  }
  return others;
}

}  // namespace doppel::diff
