#include "harness/diff/causes.hpp"

#include <algorithm>
#include <ranges>

#include "harness/compare/repairs.hpp"

namespace doppel::diff {
namespace {

/// Whether a run did to its inputs what C leaves undefined: a signed overflow, a shift by 32 or
/// more, or a conversion of a float that does not fit. The CPU cannot show that a type was signed.
bool may_be_undefined(const InventedSide& side) {
  using emu::Op;
  constexpr std::uint32_t indefinite = 0x80000000;
  const std::vector<emu::Step>& steps = side.trace.steps;
  for (std::size_t at = 0; at + 1 < steps.size(); ++at) {
    const emu::Instruction& instruction = *steps[at].instruction;
    if (side.shadow.operands[at].sources == 0) continue;
    if (instruction.is(Op::add, Op::sub, Op::imul, Op::neg, Op::inc, Op::dec) &&
        (steps[at + 1].eflags & emu::flag::overflow) != 0)
      return true;
    if (instruction.is(Op::shl, Op::shr, Op::sar) &&
        side.trace.value_of(steps[at], instruction.operands.back()).value_or(0) >= 32 &&
        instruction.operands.size() > 1)
      return true;
    if (instruction.is(Op::cvttss2si, Op::cvttsd2si) &&
        side.trace.value_of(steps[at + 1], instruction.operands[0]) == indefinite)
      return true;
    if (instruction.is(Op::fistp, Op::fisttp) && !(std::fabs(steps[at].floats[0]) < indefinite))
      return true;
  }
  return false;
}

bool diverges_on(PairJudge& judge, InventedCase values) {
  return judge.as_it_is(values).diverges();
}

}  // namespace

std::string_view name_of(Cause cause) {
  constexpr std::array names{"", "the same calls in another order", "x87 excess precision",
                             "overflow that may be undefined behaviour"};
  return names[std::to_underlying(cause)];
}

Cause cause_of(PairJudge& judge, const InventedCase& values, const std::set<PairId>& runs) {
  InventedCase copy = values;
  const std::set<PairId> confirming = std::exchange(judge.plan.runs, runs);
  const Ruling with_stubs = judge.as_it_is(copy);
  const bool is_of_order = with_stubs.discrepancy &&
                           with_stubs.discrepancy->kind != Discrepancy::Kind::ending &&
                           judge.comparer().differ_in_order();
  judge.plan.runs = confirming;
  if (is_of_order) return Cause::call_order;

  judge.as_it_is(copy);
  const bool is_undefined = std::ranges::any_of(
      judge.sides, [](const InventedSide* side) { return may_be_undefined(*side); });
  const bool uses_x87 = std::ranges::any_of(judge.sides, [](const InventedSide* side) {
    return std::ranges::any_of(side->trace.steps, [](const emu::Step& step) {
      return emu::group_of(step.instruction->op) == emu::OpGroup::x87;
    });
  });
  judge.plan.rounds_to_float = uses_x87;
  const bool is_of_precision = uses_x87 && judge.as_it_is(copy).agrees();
  judge.plan.rounds_to_float = false;
  return is_of_precision ? Cause::excess_precision
         : is_undefined  ? Cause::undefined_behaviour
                         : Cause::mistake;
}

namespace {

/// Whether the case stops diverging once the pointers into one object are far apart.
bool needs_overlap(PairJudge& judge, const InventedCase& values) {
  constexpr std::uint32_t factor = 240;
  InventedCase spread = values;
  bool has_odd_offset = false;
  for (auto& [place, input] : spread.values) {
    if (input.region <= Places::in_file || judge.world.places[input.region].pair ||
        input.bits + 0x40 > 0x400)
      continue;
    has_odd_offset |= input.bits % 16 != 0;
    input.bits *= factor;
  }
  InventedCase copy = values;
  judge.as_it_is(copy);
  // Bytes may overlap in any way.
  const bool writes_dwords =
      std::ranges::any_of(judge.sides[original]->trace.accesses, [&](const emu::Access& access) {
        return access.write && access.range.size() >= 4 &&
               judge.world.arena.objects().contains(access.range.begin);
      });
  return has_odd_offset && writes_dwords && judge.as_it_is(spread).agrees();
}

/// Whether a build negates a read with `xor 1`, which only works for a `bool`.
bool is_negated(const InventedSide& side, const Read& read) {
  for (std::size_t at = 0; at < side.trace.steps.size(); ++at) {
    const emu::Instruction& instruction = *side.trace.steps[at].instruction;
    if (instruction.is(emu::Op::xor_) &&
        instruction.operands[1].kind == emu::Operand::Kind::immediate &&
        instruction.operands[1].value == 1 &&
        std::ranges::contains(reads_among(side, side.shadow.operands[at].sources, at, 4),
                              read.place, &Read::place))
      return true;
  }
  return false;
}

std::optional<Oddity> needs_odd_bool(PairJudge& judge, const InventedCase& values) {
  constexpr std::size_t most_tried = 24;
  InventedCase copy = values;
  judge.as_it_is(copy);
  const auto is_a_byte = [&](const Read& read) {
    const auto index = static_cast<std::size_t>(read.place.offset / 4);
    const std::vector<Signature::Argument>& arguments = judge.plan.signature.arguments;
    return read.size == 1 || judge.world.inventor.kind_of(read.place) == Hint::Kind::flag ||
           (read.place.region == Places::arguments && index < arguments.size() &&
            arguments[index].size == 1);
  };
  std::map<std::pair<Place, std::uint32_t>, bool> bytes;  // With whether it is negated.
  for (const InventedSide* side : judge.sides) {
    for (const Read& read : side->memory.reads | std::views::reverse) {
      if (!is_a_byte(read) || (read.bits >> 8 * read.byte & 0xFF) <= 1 ||
          bytes.size() == most_tried)
        continue;
      bytes[{read.place, read.byte}] |= std::ranges::any_of(
          judge.sides, [&](const InventedSide* each) { return is_negated(*each, read); });
    }
  }
  const auto set = [](InventedCase& changed, std::pair<Place, std::uint32_t> byte,
                      std::uint32_t value) {
    const auto put = [&](Input& input) {
      input.bits = (input.bits & ~(0xFFU << 8 * byte.second)) | value << 8 * byte.second;
    };
    put(changed.values[byte.first]);
    for (Effect& effect : changed.effects) {
      if (effect.place == byte.first) put(effect.input);
    }
  };
  // One at a time, and then with those before it as 1, since several may be to blame.
  for (const bool keeps_earlier : {false, true}) {
    InventedCase start = values;
    for (const auto& [byte, is_negated_too] : bytes) {
      const auto differs = [&](std::uint32_t value) {
        InventedCase changed = start;
        set(changed, byte, value);
        return diverges_on(judge, std::move(changed));
      };
      // A test of bit 0 and a test for zero part on every even number, and a copy on every number.
      if (!differs(1) && !differs(0) &&
          (std::ranges::all_of(std::array{2U, 4U, 0x40U}, differs) ||
           std::ranges::all_of(std::array{3U, 5U, 0x41U}, differs))) {
        Hint& hint = judge.world.inventor.hint_for(byte.first, {}, 1);
        if (hint.kind < Hint::Kind::single) hint.kind = Hint::Kind::flag;
        const Place place{byte.first.region,
                          byte.first.offset + static_cast<std::int32_t>(byte.second)};
        // C has `xor 1` too, but its compilers do not rely on it.
        const bool is_of_cpp = std::ranges::any_of(
            judge.bench.pairing[judge.plan.function].spelling, [](const std::string& symbol) {
              return symbol.starts_with('?') || symbol.contains("_Z");
            });
        return Oddity{fmt::format("the builds differ only where the byte {} is neither 0 nor 1, as "
                                  "two compilers' code for a `bool` does",
                                  judge.world.places.name_of(place)),
                      is_negated_too && is_of_cpp};
      }
      if (keeps_earlier && differs(1)) set(start, byte, 1);
    }
  }
  return {};
}

}  // namespace

std::optional<Oddity> oddity_of(PairJudge& judge, const InventedCase& values) {
  if (!diverges_on(judge, values))
    return Oddity{"the builds differed once, but not when that case was run again"};
  if (std::optional<Oddity> oddity = needs_odd_bool(judge, values)) return oddity;
  if (needs_overlap(judge, values))
    return Oddity{"the builds differ only where two objects overlap in part"};
  return {};
}

}  // namespace doppel::diff
