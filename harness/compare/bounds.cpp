#include "harness/compare/bounds.hpp"

#include <algorithm>

#include "emu/trace/origins.hpp"

namespace doppel::diff {
namespace {

using Reach = Indexing::Reach;

/// GCC aligns an array to as many bytes.
constexpr std::uint32_t widest_padding = 64;

/// The largest value that `reg` can have at `step`, going by the straight code before it.
std::optional<std::uint32_t> largest_in(Register reg, const emu::Trace& trace, std::uint32_t step) {
  constexpr std::uint32_t most_steps = 16;
  for (std::uint32_t back = 1; back <= std::min(step, most_steps); ++back) {
    const emu::Instruction& earlier = *trace.steps[step - back].instruction;
    if (earlier.flow != emu::Flow::next) break;
    if ((earlier.writes & emu::state_of(reg)) == 0) continue;
    if (earlier.operands.size() != 2 || !earlier.operands[0].is_register(reg)) break;
    const emu::Operand& source = earlier.operands[1];
    if (earlier.is(emu::Op::movzx)) return (1U << 8 * source.size) - 1;
    if (source.kind != emu::Operand::Kind::immediate) break;
    if (earlier.is(emu::Op::and_)) return source.value;
    if (earlier.is(emu::Op::shr)) return ~0U >> source.value % 32;
    break;
  }
  return {};
}

std::uint32_t span_of(const Indexing& indexing, const emu::Trace& trace) {
  for (const emu::Operand& operand : trace.steps[indexing.step].instruction->operands) {
    if (operand.kind != emu::Operand::Kind::memory || Address{operand.value} != indexing.start ||
        operand.base.has_value() == operand.index.has_value())
      continue;
    const Register reg = operand.index ? *operand.index : *operand.base;
    if (const std::optional<std::uint64_t> largest = largest_in(reg, trace, indexing.step))
      return static_cast<std::uint32_t>(
          std::min<std::uint64_t>(*largest * operand.scale + indexing.size, ~0U));
  }
  return ~0U;
}

std::vector<Indexing> list_indexings(const emu::Image& image, const emu::Arena& arena,
                                     const emu::Trace& trace) {
  const std::vector<emu::Origin> origins = emu::origins_of(trace, image);
  std::vector<Indexing> found;
  for (std::uint32_t index = 0; index < trace.steps.size(); ++index) {
    const emu::Step& step = trace.steps[index];
    for (std::size_t at = step.first_access; at < step.first_access + step.access_count; ++at) {
      const auto& [range, is_write, value] = trace.accesses[at];
      if (!arena.stack().contains(range.begin) && !image.range().contains(range.begin)) continue;
      if (step.instruction->is_callee() && range.size() > 4 && index > 0) {
        found.push_back({index - 1, trace.steps[index - 1].instruction->address, range.begin,
                         range.end - 1, 1, 1, is_write});
      } else if (const auto [start, stride, wraps] = origins[at];
                 start && (start != range.begin || wraps || stride > 1)) {
        found.push_back({index, step.instruction->address, start, range.begin, stride, range.size(),
                         is_write, wraps ? Reach::outside : Reach::inside});
        found.back().span = span_of(found.back(), trace);
      }
    }
  }
  return found;
}

Reach reach_in_frame(const Indexing& indexing, const std::vector<emu::FrameMark>& marks,
                     Address esp) {
  if (indexing.place < esp) return Reach::outside;
  if (indexing.place < indexing.start) return Reach::doubtful;
  Reach reach = Reach::inside;
  for (const auto [address, kind] : marks) {
    if (address <= indexing.start || address >= indexing.place + indexing.size) continue;
    // A `va_list` starts above the return address, so it crosses none.
    if (kind >= emu::FrameMark::Kind::saved) return Reach::outside;
    if (address >= indexing.start + indexing.stride && address <= indexing.place)
      reach = Reach::doubtful;
  }
  return reach;
}

class ImageReach {
 public:
  ImageReach(const Pairing& pairing, Build build, const std::vector<Indexing>& others)
      : pairing_(pairing), binary_(pairing.binary(build)), build_(build) {
    for (const Indexing& each : others) {
      others_places_.insert(each.place);
      if (!std::ranges::contains(others_, each.start, &Indexing::start)) others_.push_back(each);
    }
  }

  Reach of(const Indexing& indexing) {
    const auto [known, added] =
        homes_.try_emplace({indexing.start, pairing_.global_at(build_, indexing.place)});
    if (added) known->second = home_of(indexing);
    const std::optional<PairId> home = known->second;
    const std::optional<PairId> target = pairing_.global_at(build_, indexing.place);
    const Address after_first = indexing.start + indexing.stride - 1;
    if (target && target == home) {
      const AddressRange range = pairing_[*target].range[build_];
      // Constants with no names can follow one that has.
      const bool is_followed =
          !binary_.is_writable(indexing.place) &&
          binary_.next_start(std::max(after_first, range.begin)) <= indexing.place;
      return is_followed
                 ? Reach::doubtful
                 : inside_up_to(indexing.place,
                                std::min(range.end, binary_.is_writable(indexing.place)
                                                        ? range.end
                                                        : binary_.next_start(indexing.place)));
    }
    if (home || target) return Reach::outside;
    if (binary_.image.names_every_object &&
        !binary_.symbol_around(indexing.start).contains(indexing.place))
      return Reach::outside;
    if (indexing.place < indexing.start) return Reach::doubtful;
    if (binary_.next_array(after_first) <= indexing.place) return Reach::outside;
    return binary_.next_start(after_first) <= indexing.place
               ? Reach::doubtful
               : inside_up_to(indexing.place, binary_.next_start(indexing.place));
  }

 private:
  /// `table[i - 1]` starts from just before the table. The other build shows which table is meant.
  [[nodiscard]] std::optional<PairId> home_of(const Indexing& indexing) const {
    constexpr std::uint32_t widest_bias = 0x1000;
    const Build other = other_than(build_);
    const std::optional<PairId> around = pairing_.global_at(build_, indexing.start);
    // A table with no counterpart may happen to lie equally far from some global in both.
    if (!around && !pairing_.global_at(build_, indexing.place)) return {};
    std::vector<PairId> near;
    if (around) near.push_back(*around);
    for (auto next = pairing_.global_after(build_, indexing.start);
         next && near.size() < 48 && pairing_[*next].start(build_) - indexing.start < widest_bias;
         next = pairing_.global_after(build_, pairing_[*next].start(build_)))
      near.push_back(*next);
    if (const std::optional<PairId> before = pairing_.global_at(build_, indexing.start - 1);
        before && before != around)
      near.push_back(*before);

    const auto starts_alike = [&](PairId id) {
      return std::ranges::contains(
          others_, pairing_[id].start(other) + (indexing.start - pairing_[id].start(build_)),
          &Indexing::start);
    };
    const auto is_others_home = [&](PairId id) {
      const AddressRange range = pairing_[id].range[other];
      return std::ranges::any_of(others_, [&](const Indexing& each) {
        return range.contains(each.start) && range.contains(each.place);
      });
    };
    const auto is_reached = [&](PairId id) {
      return pairing_[id].range[build_].contains(indexing.place);
    };
    // Where the layouts are alike, several fit, and the access itself has to decide.
    const bool is_plain =
        around && starts_alike(*around) && pairing_[*around].range[build_].size() > indexing.stride;
    if (is_plain) return around;
    std::ranges::stable_partition(near, is_reached);
    for (const PairId id : near) {
      if (others_places_.contains(pairing_[id].start(other) +
                                  (indexing.place - pairing_[id].start(build_))))
        return id;
    }

    if (const auto found = std::ranges::find_if(near, starts_alike); found != near.end())
      return *found;
    const auto found = std::ranges::find_if(near, is_others_home);
    return found != near.end() ? *found : around;
  }

  [[nodiscard]] Reach inside_up_to(Address place, Address end) const {
    const std::uint32_t alignment =
        1U << std::min(std::countr_zero(end.value), std::countr_zero(widest_padding));
    const bool is_last = binary_.image.section_at(end) != binary_.image.section_at(place);
    const bool is_padding =
        (is_last || end - place < alignment) &&
        std::ranges::all_of(binary_.image.from(place).first(std::min(end - place, emu::page_size)),
                            [](std::uint8_t byte) { return byte == 0; });
    return is_padding ? Reach::padding : Reach::inside;
  }

  const Pairing& pairing_;
  Binary& binary_;
  Build build_;
  std::vector<Indexing> others_;  ///< One for each array that the other build indexes.
  std::set<Address> others_places_;
  std::map<std::pair<Address, std::optional<PairId>>, std::optional<PairId>> homes_;
};

}  // namespace

Both<std::vector<Indexing>> indexings_of(const Pairing& pairing, const emu::Arena& arena,
                                         const Both<InventedSide*>& sides) {
  Both<std::vector<Indexing>> all;
  for (const Build build : both_builds)
    all[build] = list_indexings(pairing.image(build), arena, sides[build]->trace);
  for (const Build build : both_builds) {
    const emu::Trace& trace = sides[build]->trace;
    ImageReach in_image(pairing, build, all[other_than(build)]);
    std::map<std::pair<Address, Address>, std::vector<emu::FrameMark>> marks;
    for (Indexing& indexing : all[build]) {
      if (indexing.reach != Reach::inside) continue;
      if (!arena.stack().contains(indexing.place)) {
        indexing.reach = in_image.of(indexing);
        continue;
      }
      const emu::Step& step = trace.steps[indexing.step];
      if (step.instruction->is(emu::Op::or_, emu::Op::test) && indexing.place < step.esp())
        continue;  // A stack probe.
      const auto [known, added] = marks.try_emplace({indexing.site, step.esp()});
      if (added) known->second = pairing.binary(build).locals.marks_at(trace, indexing.step);
      indexing.reach = reach_in_frame(indexing, known->second, step.esp());
    }
  }
  return all;
}

std::optional<Overrun> overrun_among(const Both<std::vector<Indexing>>& indexings) {
  if (indexings[original].empty()) return {};
  const Indexing& own = *std::ranges::max_element(indexings[original], {}, &Indexing::reach);
  const Reach other = indexings[rebuilt].empty()
                          ? Reach::inside
                          : std::ranges::max(indexings[rebuilt], {}, &Indexing::reach).reach;
  switch (own.reach) {
    case Reach::inside: return {};
    case Reach::padding:
      return other > Reach::padding ? std::optional(Overrun{own.site, true}) : std::nullopt;
    case Reach::doubtful: return Overrun{own.site, other != Reach::inside};
    case Reach::outside: return Overrun{own.site, true};
  }
  std::unreachable();
}

}  // namespace doppel::diff
