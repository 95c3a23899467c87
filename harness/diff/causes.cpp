#include "harness/diff/causes.hpp"

#include <algorithm>
#include <ranges>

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
                           with_stubs.discrepancy->kind == Discrepancy::Kind::calls &&
                           judge.comparer().differ_only_in_order();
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

std::optional<Place> likely_bool(PairJudge& judge, const InventedCase& values) {
  InventedCase clamped = values;
  judge.as_it_is(clamped);
  std::vector<Read> bytes;
  for (const InventedSide* side : judge.sides) {
    std::ranges::copy_if(side->memory.reads, std::back_inserter(bytes), [&](const Read& read) {
      return read.size == 1 && !read.is_again && (read.bits >> 8 * read.byte & 0xFF) > 1;
    });
  }
  const auto with = [](InventedCase changed, const Read& read, std::uint32_t value) {
    Input& input = changed.values[read.place];
    input.bits = (input.bits & ~(0xFFU << 8 * read.byte)) | value << 8 * read.byte;
    return changed;
  };
  constexpr std::size_t most_tried = 16;
  for (const Read& read : bytes | std::views::take(most_tried)) {
    const InventedCase before = clamped;
    clamped = with(clamped, read, 1);
    if (diverges_on(judge, clamped)) continue;
    // A test of bit 0 and a test for zero part on every even number, and a copy on every number.
    const auto differs = [&](std::uint32_t value) {
      return diverges_on(judge, with(before, read, value));
    };
    if (differs(0) || !(std::ranges::all_of(std::array{2U, 4U, 0x40U}, differs) ||
                        std::ranges::all_of(std::array{3U, 5U, 0x41U}, differs)))
      return {};
    Hint& hint = judge.world.inventor.hint_for(read.place, {}, 1);
    if (hint.kind < Hint::Kind::single) hint.kind = Hint::Kind::flag;
    return Place{read.place.region, read.place.offset + read.byte};
  }
  return {};
}

}  // namespace

std::string why_it_may_be_impossible(PairJudge& judge, const InventedCase& values) {
  if (!diverges_on(judge, values))
    return "the builds differed once, but not when that case was run again";
  if (const std::optional<Place> place = likely_bool(judge, values)) {
    return fmt::format(
        "the builds differ only where the byte {} is neither 0 nor 1, as two compilers' code for a "
        "`bool` does",
        judge.world.places.name_of(*place));
  }
  return needs_overlap(judge, values) ? "the builds differ only where two objects overlap in part"
                                      : "";
}

}  // namespace doppel::diff
