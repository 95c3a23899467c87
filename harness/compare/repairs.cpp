#include "harness/compare/repairs.hpp"

#include <algorithm>
#include <cmath>

namespace doppel::diff {
namespace {

bool tame(std::uint64_t sources, InventedWorld& world, InventedSide& side, Random& random) {
  constexpr std::uint32_t largest = 8;
  const std::vector<Read> reads = reads_among(side, sources, side.trace.steps.size(), 24);
  bool has_changed = false;
  for (const Read& read : reads) {
    Input& input = input_of(*world.loaded, read);
    Hint& hint = world.inventor.hint_for(read.place, read.site, read.size);
    const auto mask = static_cast<std::uint32_t>(((1ULL << 8 * read.size) - 1) << 8 * read.byte);
    const bool is_real = hint.kind >= Hint::Kind::single && hint.kind <= Hint::Kind::double_high;
    if (input.region != Places::none || is_real || (input.bits & mask) >> 8 * read.byte <= largest)
      continue;
    input.bits = (input.bits & ~mask) | static_cast<std::uint32_t>(random.below(4))
                                            << 8 * read.byte;
    if (hint.kind == Hint::Kind::number) hint.kind = Hint::Kind::small;
    has_changed = true;
  }
  if (has_changed || reads.empty()) return has_changed;
  // What is left is a zero divisor, a count that never runs out, or a list with no end.
  const Read& read = random.pick(reads);
  Input& input = input_of(*world.loaded, read);
  const Hint& hint = world.inventor.hint_for(read.place, read.site, read.size);
  const Input before = input;
  input = hint.kind >= Hint::Kind::pointer && hint.compared_with && input.region != Places::none
              ? *hint.compared_with
              : world.inventor.draw(random.next() | 1, read.place, hint);
  if (input == before && input.region == Places::none) ++input.bits;
  return input != before;
}

}  // namespace

Input& input_of(InventedCase& values, const Read& read) {
  if (!read.is_again) return values.values[read.place];
  const auto found = std::ranges::find_if(values.effects, [&](const Effect& effect) {
    return effect.call == read.call && effect.place == read.place;
  });
  return found != values.effects.end()
             ? found->input
             : values.effects.emplace_back(read.call, read.place, Input{.bits = read.bits}).input;
}

std::vector<Read> reads_among(const InventedSide& side, std::uint64_t sources, std::size_t step,
                              std::size_t most) {
  std::vector<Read> found;
  const std::vector<Read>& reads = side.memory.reads;
  for (std::size_t at = reads.size(); at-- > 0 && found.size() < most;) {
    if (reads[at].step <= step + 1 && (sources >> at % 64 & 1) != 0) found.push_back(reads[at]);
  }
  return found;
}

std::vector<Place> places_tested(const InventedSide& side) {
  std::uint64_t tested = 0;
  std::uint64_t last = 0;
  for (std::size_t step = 0; step < side.trace.steps.size(); ++step) {
    const emu::Instruction& instruction = *side.trace.steps[step].instruction;
    if (instruction.condition) tested |= last;
    if ((instruction.writes & emu::flags_state) != 0) last = side.shadow.operands[step].sources;
  }
  std::vector<Place> places;
  for (const Read& read :
       reads_among(side, tested, side.trace.steps.size(), side.memory.reads.size()))
    places.push_back(read.place);
  std::ranges::sort(places);
  return places;
}

bool apply(const Repair& repair, InventedWorld& world, InventedSide& side, Random& random) {
  if (repair.kind == Repair::Kind::none) return false;
  if (repair.kind == Repair::Kind::tame) {
    // A callee's effect is no cure for anything.
    std::uint64_t sources = repair.sources;
    for (std::size_t at = 0; at < side.memory.reads.size() && at < 64; ++at) {
      const Read& read = side.memory.reads[at];
      const bool is_an_effect =
          std::ranges::any_of(world.loaded->effects, [&](const Effect& effect) {
            return effect.call == read.call && effect.place == read.place;
          });
      if (read.is_again && !is_an_effect && side.memory.reads.size() <= 64)
        sources &= ~(1ULL << at);
    }
    return tame(sources, world, side, random);
  }
  const Read& read = side.memory.reads[repair.read - 1];
  Input& input = input_of(*world.loaded, read);
  Hint& hint = world.inventor.hint_for(read.place, read.site, read.size);
  const Input before = input;
  if (repair.kind == Repair::Kind::point) {
    const std::optional<Input> end = hint.compared_with;
    if (hint.kind != Hint::Kind::near) hint = {.kind = Hint::Kind::pointer};
    // A small number that it has been compared with, such as null, is still worth trying.
    if (end && (end->region != Places::none || end->bits + 1 <= 1)) hint.compared_with = end;
    if (read.site) world.inventor.share(read.place, read.site);
    input = hint.kind == Hint::Kind::near ? hint.target : Input{world.places.behind(read.place)};
  } else if (repair.kind == Repair::Kind::join) {
    const Input target = world.pointer_to(repair.target, side.build);
    if (target.region == Places::none || read.size != 4) return false;
    hint = {Hint::Kind::near, target, repair.stride, hint.compared_with};
    input = {target.region, target.bits + static_cast<std::uint32_t>(repair.stride) *
                                              static_cast<std::uint32_t>(random.below(4))};
  } else {
    input.bits -= static_cast<std::uint32_t>(repair.excess);
    if (hint.kind == Hint::Kind::near) hint.stride = repair.stride;
  }
  return input != before;
}

bool redraw_odd_pointers(InventedWorld& world, const Both<InventedSide*>& sides) {
  const Pairing& pairing = world.pairing;
  const auto mentions = [&](Build build, AddressRange range) {
    return std::ranges::any_of(sides[build]->trace.steps, [&](const emu::Step& step) {
      return std::ranges::any_of(step.instruction->operands, [&](const emu::Operand& operand) {
        return range.contains(Address{operand.value}) &&
               pairing.binary(build).holds_address(*step.instruction, Address{operand.value});
      });
    });
  };
  bool has_changed = false;
  for (auto& [place, input] : world.loaded->values) {
    const std::optional<PairId> pair = world.places[input.region].pair;
    const auto is_odd_in = [&](Build build) {
      const Address address{input.bits};
      if (input.region == Places::none)
        return !pairing.image(build).relocations.empty() &&
               pairing.image(build).range().contains(address) &&
               mentions(build, {address - 0x1000, address + 0x1000});
      if (!pair || pairing[*pair].is_code || world.first_value(place) == input) return false;
      const AddressRange range = pairing[*pair].range[build];
      return input.bits > range.size() || !mentions(build, {range.begin, range.end + 1});
    };
    if (std::ranges::none_of(both_builds, is_odd_in)) continue;
    input = {world.places.behind(place)};
    has_changed = true;
  }
  return has_changed;
}

bool redraw_odd_floats(InventedWorld& world, Random& random) {
  bool has_changed = false;
  for (auto& [place, input] : world.loaded->values) {
    const Hint::Kind kind = world.inventor.kind_of(place);
    if (kind != Hint::Kind::single && kind != Hint::Kind::double_high) continue;
    const bool is_single = kind == Hint::Kind::single;
    const int category =
        is_single ? std::fpclassify(std::bit_cast<float>(input.bits))
                  : std::fpclassify(std::bit_cast<double>(std::uint64_t{input.bits} << 32));
    if (category != FP_NAN || input.bits == (is_single ? 0xFFC00000 : 0xFFF80000)) continue;
    input = world.inventor.draw(random.next() | 1, place, {kind});
    has_changed = true;
  }
  return has_changed;
}

}  // namespace doppel::diff
