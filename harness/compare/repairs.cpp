#include "harness/compare/repairs.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace doppel::diff {
namespace {

bool make_small(std::span<const Read> reads, InventedWorld& world, Random& random) {
  constexpr std::uint32_t largest = 8;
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
  return has_changed;
}

bool redraw_one(std::span<const Read> reads, InventedWorld& world, Random& random) {
  if (reads.empty()) return false;
  const Read& read = random.pick(reads);
  Input& input = input_of(*world.loaded, read);
  const Input before = input;
  input = world.inventor.draw(random.next() | 1, read.place,
                              world.inventor.hint_for(read.place, read.site, read.size));
  if (input == before && input.region == Places::none) ++input.bits;
  return input != before;
}

/// A loop either counts, or reads on until it finds the end of a list, a text or a callee's
/// answers.
bool end_loop(const std::vector<Read>& reads, InventedWorld& world, Random& random) {
  constexpr std::size_t many = 8;
  std::map<Address, std::vector<Read>> by_site;
  for (const Read& read : reads | std::views::reverse) by_site[read.site].push_back(read);
  std::vector<Read> once;
  std::vector<const std::vector<Read>*> repeated;
  for (const auto& [site, turns] : by_site)
    turns.size() < many ? once.append_range(turns) : repeated.push_back(&turns);
  if (make_small(once, world, random)) return true;
  if (repeated.empty() || (!once.empty() && random.one_in(4)))
    return redraw_one(once, world, random);

  const auto* const chosen = random.pick(repeated);
  const Read& read = (*chosen)[random.below(3)];
  Input& input = input_of(*world.loaded, read);
  Hint& hint = world.inventor.hint_for(read.place, read.site, read.size);
  constexpr std::array<std::uint32_t, 3> usual_ends{0, ~0U, 1};
  const bool is_pointer = hint.kind >= Hint::Kind::pointer;
  input = hint.compared_with && (is_pointer || random.one_in(2))
              ? *hint.compared_with
              : Input{.bits = is_pointer ? 0 : random.pick(usual_ends)};
  if (read.size == 4) {
    hint.compared_with = input;
    hint.is_an_end = true;
    world.inventor.share(read.place, read.site);
  }
  return true;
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
  if (repair.kind >= Repair::Kind::tame) {
    const bool is_loop = repair.kind == Repair::Kind::end;
    std::vector<Read> reads = reads_among(side, repair.sources, side.trace.steps.size(),
                                          is_loop ? side.memory.reads.size() : 24);
    // An effect that a callee does not have is no cause of anything.
    std::erase_if(reads, [&](const Read& read) {
      return read.is_again &&
             std::ranges::none_of(world.loaded->effects, [&](const Effect& effect) {
               return effect.call == read.call && effect.place == read.place;
             });
    });
    return is_loop ? end_loop(reads, world, random)
                   : make_small(reads, world, random) || redraw_one(reads, world, random);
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
      if (input.region == Places::none) {
        if (!pairing.image(build).range().contains(address) ||
            !mentions(build, {address - 0x1000, address + 0x1000}))
          return false;
        // Without relocations, it takes the other build's code to show that it is no number.
        const Input pointer = world.pointer_to(address, build);
        if (!pairing.image(build).relocations.empty() || pointer.region == Places::none)
          return !pairing.image(build).relocations.empty();
        const Address twin = world.address_of(pointer.region, other_than(build)) + pointer.bits;
        return twin != address && mentions(other_than(build), {twin - 4, twin + 4});
      }
      if (!pair || pairing[*pair].is_code || world.first_value(place) == input) return false;
      // One build may load its address from a slot, as Clang does for MinGW.
      return input.bits > pairing[*pair].range[build].size() ||
             std::ranges::none_of(both_builds, [&](Build each) {
               const AddressRange range = pairing[*pair].range[each];
               return mentions(each, {range.begin, range.end + 1});
             });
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
