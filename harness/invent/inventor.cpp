#include "harness/invent/inventor.hpp"

#include <bit>
#include <cmath>

namespace doppel::diff {
namespace {

/// A whole case leans one way, since a path often needs many values to be alike.
enum Style : std::uint8_t { zeros, little, mixed, wide, as_in_file, style_count };

/// Chains of pointers end here, if the code has a way to end them.
constexpr std::uint32_t deepest = 10;

double draw_real(std::uint64_t style, Random& random) {
  if (random.one_in(style == zeros ? 2 : 8)) return random.one_in(2) ? 0 : 1;
  const double sign = random.one_in(3) ? -1 : 1;
  if (style != wide) return sign * static_cast<double>(random.below(64)) / 8;
  return sign * std::ldexp(static_cast<double>(1 + random.below(1023)),
                           static_cast<int>(random.below(28)) - 20);
}

std::uint32_t draw_byte(std::uint64_t style, Random& random) {
  if (random.one_in(style == zeros ? 2 : 5)) return 0;
  if (style == zeros || (style == little && random.one_in(2))) return 1;
  return static_cast<std::uint32_t>(random.one_in(style == wide ? 2 : 8) ? random.below(256)
                                    : random.one_in(4)                   ? random.below(10)
                                                                         : ' ' + random.below(95));
}

}  // namespace

Hint& Inventor::hint_for(Place place, Address site, std::uint32_t size) {
  const auto [known, added] = by_place_.try_emplace(place);
  if (!added) return known->second;
  if (size <= 2) known->second.kind = size == 1 ? Hint::Kind::bytes : Hint::Kind::halves;
  if (const auto shared = by_site_.find(site.value); site && shared != by_site_.end())
    known->second = shared->second;
  return known->second;
}

void Inventor::share(Place place, Address site) {
  Hint hint = by_place_[place];
  if (hint.kind == Hint::Kind::near) hint.kind = Hint::Kind::pointer;
  if (hint.kind != Hint::Kind::double_low && hint.kind != Hint::Kind::double_high)
    by_site_[site.value] = hint;
}

Hint::Kind Inventor::kind_of(Place place) const {
  const auto found = by_place_.find(place);
  return found == by_place_.end() ? Hint::Kind::number : found->second.kind;
}

std::uint32_t Inventor::draw_number(std::uint64_t style, Random& random) const {
  const auto below = [&](std::uint64_t bound) {
    return static_cast<std::uint32_t>(random.below(bound));
  };
  if (style == zeros && !random.one_in(3)) return 0;
  if (style == wide && !random.one_in(4)) {
    const std::uint32_t number = below(1ULL << (4 + below(25)));
    return random.one_in(3) ? 0 - number : number;
  }
  switch (below(style == mixed ? 10 : 5)) {
    case 0: return 0;
    case 1: return 1;
    case 5: return ~below(4);
    case 6: return below(300);
    case 7: return below(1ULL << (1 + below(32)));
    case 8:
    case 9: return constants.empty() ? below(64) : random.pick(constants) + below(3) - 1;
    default: return below(9);
  }
}

Input Inventor::draw(std::uint64_t seed, Place place, const Hint& hint,
                     std::optional<Input> first) {
  using enum Hint::Kind;
  if (seed == 0) return first.value_or(Input{});
  const Region& region = places_[place.region];
  Random random(mix(seed + region.hash) + static_cast<std::uint32_t>(place.offset));
  const std::uint64_t style = mix(seed) % style_count;
  const bool is_pointer = hint.kind >= pointer;
  if (first && (*first != Input{} || (style == as_in_file && !is_pointer))) {
    // A table of pointers is nearly always what the file has.
    if (style == as_in_file || !random.one_in(first->region != Places::none ? 8 : 2)) return *first;
  }
  if (hint.compared_with && (random.one_in(is_pointer && style == zeros ? 2 : 4) ||
                             (is_pointer && region.depth >= deepest)))
    return *hint.compared_with;
  std::uint32_t bits = 0;
  switch (hint.kind) {
    case number: return {.bits = draw_number(style, random)};
    case small: return {.bits = static_cast<std::uint32_t>(random.below(random.one_in(4) ? 9 : 4))};
    case flag: return {.bits = static_cast<std::uint32_t>(random.next()) & 0x01010101};
    case bytes:
      for (int byte = 0; byte < 4; ++byte) bits = bits << 8 | draw_byte(style, random);
      return {.bits = bits};
    case halves:
      for (int half = 0; half < 2; ++half)
        bits = bits << 16 | (draw_number(style, random) & 0xFFFF);
      return {.bits = bits};
    case single:
      return {.bits = std::bit_cast<std::uint32_t>(static_cast<float>(draw_real(style, random)))};
    case double_low: return {.bits = style == wide ? static_cast<std::uint32_t>(random.next()) : 0};
    case double_high:
      return {.bits = static_cast<std::uint32_t>(
                  std::bit_cast<std::uint64_t>(draw_real(style, random)) >> 32)};
    case pointer: return {places_.behind(place)};
    case near:
      return {hint.target.region,
              hint.target.bits + static_cast<std::uint32_t>(hint.stride) *
                                     static_cast<std::uint32_t>(random.below(6))};
  }
  std::unreachable();
}

}  // namespace doppel::diff
