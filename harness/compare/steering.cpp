#include "harness/compare/steering.hpp"

#include <algorithm>

#include "emu/support/files.hpp"
#include "harness/compare/repairs.hpp"

namespace doppel::diff {
namespace {

constexpr std::size_t most_variables = 6;
constexpr std::size_t most_steps_read = 6000;
/// Stands for "unordered" among the differences of two floats.
constexpr std::int64_t not_a_number = INT64_MIN;

const NumberSet& numbers_for(Type::Kind kind, std::uint32_t size) {
  static std::map<std::pair<Type::Kind, std::uint32_t>, NumberSet> known;
  return known.try_emplace({kind, size}, kind, size).first->second;
}

/// Some bytes of an input, as a number that can be turned.
struct Knob {
  Read read;
  const NumberSet* numbers;
  std::int32_t stride = 0;  ///< Of a pointer, which moves by whole elements.

  [[nodiscard]] Read low_half() const {
    Read low = read;
    low.place.offset -= 4;
    return low;
  }
  [[nodiscard]] std::uint64_t get(InventedCase values) const {
    const Input input = input_of(values, read);
    if (stride != 0) return 0;
    if (numbers->size == 8)
      return std::uint64_t{input.bits} << 32 | input_of(values, low_half()).bits;
    return read.bits >> 8 * read.byte & numbers->mask();
  }
  void set(InventedCase& values, std::uint64_t bits) const {
    if (numbers->size == 8) {
      input_of(values, low_half()) = {.bits = static_cast<std::uint32_t>(bits)};
      bits >>= 32;
    }
    Input& input = input_of(values, read);
    if (stride != 0) {
      input.bits += static_cast<std::uint32_t>(static_cast<std::int8_t>(bits) * stride);
      return;
    }
    const auto mask = static_cast<std::uint32_t>(numbers->mask() << 8 * read.byte);
    input = {.bits = ((input.region == Places::none ? input.bits : read.bits) & ~mask) |
                     (static_cast<std::uint32_t>(bits << 8 * read.byte) & mask)};
  }
};

std::optional<Knob> knob_for(const Read& read, InventedWorld& world, const InventedCase& values) {
  using enum Type::Kind;
  const Hint& hint = world.inventor.hint_for(read.place, {}, read.size);
  const auto known = values.values.find(read.place);
  if (known != values.values.end() && known->second.region > Places::in_file && read.size == 4) {
    if (hint.kind != Hint::Kind::near || read.is_again) return {};
    return Knob{read, &numbers_for(signed_integer, 1), hint.stride};
  }
  if (hint.kind == Hint::Kind::double_low || (hint.kind >= Hint::Kind::pointer && read.is_again))
    return {};
  if (read.size == 4 && hint.kind == Hint::Kind::single)
    return Knob{read, &numbers_for(floating, 4)};
  if (read.size == 4 && hint.kind == Hint::Kind::double_high)
    return Knob{read, &numbers_for(floating, 8)};
  return Knob{read, &numbers_for(read.size == 1 ? unsigned_integer : signed_integer,
                                 std::bit_floor<std::uint32_t>(read.size))};
}

}  // namespace

bool PairSteering::is_worth_a_try(std::uint64_t key, bool is_open) {
  // A boundary shows a mistake only if what follows it does, so it is tried from a few cases.
  std::uint32_t& tries = tries_[key];
  if (tries >= (is_open ? 24U : 2U)) return false;
  ++tries;
  return true;
}

PairSteering::Target PairSteering::target_of(Build build, const Comparison& comparison,
                                             std::size_t turn) {
  const InventedSide& side = *judge_.sides[build];
  Target target{build, comparison, turn, side.shadow.operands[comparison.step]};
  const bool has_operands =
      side.trace.steps[comparison.step].instruction->is(emu::Op::cmp, emu::Op::test, emu::Op::sub);
  for (const std::size_t at : {0UZ, 1UZ}) {
    if (has_operands && target.operands.base[at] != 0)
      target.bases[at] = side.memory.reads[target.operands.base[at] - 1];
    const auto bits = static_cast<std::uint32_t>(at == 0 ? comparison.left : comparison.right);
    target.values[at] = target.operands.is_pointer[at]
                            ? judge_.world.pointer_to(Address{bits}, build)
                            : Input{.bits = bits};
  }
  target.reads = reads_among(side, target.operands.sources, comparison.step, 2 * most_variables);
  // An effect of a callee is the last resort.
  std::ranges::stable_partition(target.reads, [](const Read& read) { return !read.is_again; });
  return target;
}

std::vector<PairSteering::Target> PairSteering::targets_in(Build build, bool only_open) {
  const InventedSide& side = *judge_.sides[build];
  if (side.trace.steps.size() > most_steps_read * 50) return {};
  const std::vector<Comparison> all = comparisons_in(side.trace);
  judge_.effort += side.trace.steps.size() / 2;
  std::map<std::pair<std::uintptr_t, Comparison::Kind>, std::vector<std::size_t>> turns;
  for (std::size_t at = 0; at < all.size(); ++at) turns[{all[at].site, all[at].kind}].push_back(at);
  std::vector<Target> targets;
  for (const auto& [place, indices] : turns) {
    const std::size_t turn = judge_.random.one_in(2)   ? 0
                             : judge_.random.one_in(2) ? indices.size() - 1
                                                       : judge_.random.below(indices.size());
    const Comparison& comparison = all[indices[turn]];
    const bool is_open = std::ranges::any_of(
        comparison.branches, [&](Address branch) { return coverage_[build].is_open(branch); });
    if ((only_open && !is_open) || comparison.kind == Comparison::Kind::sign ||
        side.shadow.operands[comparison.step].sources == 0)
      continue;
    targets.push_back(target_of(build, comparison, turn));
    targets.back().is_open = is_open;
  }
  std::ranges::stable_partition(targets, &Target::is_open);
  return targets;
}

std::vector<std::int64_t> PairSteering::differences_for(const Target& target) {
  const Comparison& comparison = target.comparison;
  std::vector<std::int64_t> wanted{0, 1, -1};
  if (comparison.kind == Comparison::Kind::floating) wanted.push_back(not_a_number);
  if (comparison.kind == Comparison::Kind::bits) {
    const std::uint64_t lowest = comparison.mask & -comparison.mask;
    wanted = {0, static_cast<std::int64_t>(lowest),
              static_cast<std::int64_t>(std::bit_floor(comparison.mask))};
  }
  if (comparison.kind == Comparison::Kind::order && comparison.is_equality)
    wanted.resize(target.operands.is_pointer[0] || target.operands.is_pointer[1] ||
                          target.is_open || (comparison.size == 1 && comparison.right == 0)
                      ? 2
                      : 3);
  // The bound before a jump table: every value below it has an arm of its own.
  const bool is_bound = comparison.kind == Comparison::Kind::order && comparison.is_unsigned &&
                        comparison.right < 256 && target.is_open;
  for (std::uint64_t arm = 2; is_bound && arm <= comparison.right; ++arm)
    wanted.push_back(-static_cast<std::int64_t>(arm));
  const std::int64_t now = comparison.kind == Comparison::Kind::floating
                               ? (comparison.left == comparison.right ? 0 : 2)
                               : static_cast<std::int64_t>(comparison.number(comparison.left) -
                                                           comparison.number(comparison.right));
  std::erase_if(wanted, [&](std::int64_t difference) {
    const std::uint64_t key =
        mix(mix(comparison.site * 2 + target.build) + static_cast<std::uint64_t>(difference));
    const bool is_arm = difference < -1 && difference != not_a_number;
    return difference == now || !is_worth_a_try(key, target.is_open && !is_arm);
  });
  return wanted;
}

/// Two pointers lead to one object only because the code compares them.
std::optional<InventedCase> PairSteering::move_pointer(const InventedCase& start,
                                                       const Target& target,
                                                       std::int64_t difference) {
  const auto can_move = [&](std::size_t at) {
    return target.bases[at] && target.bases[at]->size == 4;
  };
  std::size_t mover = can_move(0) && (!can_move(1) || !target.operands.is_pointer[0] ||
                                      (target.operands.is_pointer[1] && judge_.random.one_in(2)))
                          ? 0
                          : 1;
  if (!can_move(mover)) return {};
  const Read& read = *target.bases[mover];
  const Input other = target.values[1 - mover];
  InventedCase moved = start;
  Input& input = input_of(moved, read);
  const Hint& hint = judge_.world.inventor.hint_for(read.place, {}, 4);
  if (other.region == Places::none && target.operands.is_pointer[1 - mover]) return {};
  if (difference != 0 && (target.comparison.is_equality || other.region == Places::none)) {
    input = {judge_.world.places.behind(read.place)};
    return moved;
  }
  const auto own =
      static_cast<std::uint32_t>(mover == 0 ? target.comparison.left : target.comparison.right);
  const std::int32_t stride = hint.kind == Hint::Kind::near ? std::abs(hint.stride)
                              : judge_.random.one_in(2)     ? 4
                                                            : 16;
  const auto step = static_cast<std::uint32_t>((mover == 0 ? difference : -difference) * stride);
  input = {other.region, other.bits + step - (own - read.bits)};
  return moved;
}

std::optional<InventedCase> PairSteering::solve_for(
    const InventedCase& start, const std::vector<Read>& reads, Goal goal, Build build,
    const std::function<std::optional<Comparison>(const emu::Trace&)>& find) {
  constexpr int most_probes = 40;
  std::vector<Knob> knobs;
  std::vector<Setting> now;
  for (const Read& read : reads) {
    const std::optional<Knob> knob = knob_for(read, judge_.world, start);
    if (!knob || knobs.size() == most_variables) continue;
    now.push_back({knobs.size(), knob->numbers, knob->get(start)});
    knobs.push_back(*knob);
  }
  if (now.size() > 1 && judge_.random.one_in(2))
    std::swap(now[0], now[judge_.random.below(now.size())]);
  const auto with = [&](const Setting& setting) {
    InventedCase changed = start;
    knobs[setting.variable].set(changed, setting.bits);
    return changed;
  };
  int probes = 0;
  const std::size_t budget = judge_.plan.budget;
  // A probe need only get as far as the comparison.
  judge_.plan.budget = std::min(budget, 2 * goal.comparison.step + 50);
  goal.observe = [&](const Setting& setting) -> std::optional<Comparison> {
    if (++probes > most_probes) return {};
    InventedCase changed = with(setting);
    judge_.world.load(changed);
    judge_.run(build, changed);
    return find(judge_.sides[build]->trace);
  };
  const std::optional<Setting> solved = solve(now, goal, judge_.random);
  judge_.plan.budget = budget;
  return solved.transform(with);
}

std::optional<InventedCase> PairSteering::move(const InventedCase& start, const Target& target,
                                               std::int64_t difference) {
  const Comparison& comparison = target.comparison;
  const bool is_null_pointer =
      target.bases[0] && comparison.left == 0 &&
      judge_.world.inventor.kind_of(target.bases[0]->place) >= Hint::Kind::pointer;
  if (comparison.kind == Comparison::Kind::order && comparison.size == 4 &&
      (target.operands.is_pointer[0] || target.operands.is_pointer[1] || is_null_pointer))
    return move_pointer(start, target, difference);
  InventedCase moved = start;
  if (difference == not_a_number) {
    for (const Read& read : target.reads) {
      const std::optional<Knob> knob = knob_for(read, judge_.world, start);
      if (!knob || !knob->numbers->is_float() ||
          (&read != &target.reads.back() && judge_.random.one_in(3)))
        continue;
      knob->set(moved, knob->numbers->nan());
      return moved;
    }
    return {};
  }
  // An input that is compared as it is needs no search.
  for (const std::size_t at : {0UZ, 1UZ}) {
    const std::optional<Read>& read = target.bases[at];
    const std::optional<Knob> knob = read ? knob_for(*read, judge_.world, start) : std::nullopt;
    if (!knob || knob->stride != 0 || !target.operands.is_exact[at] ||
        comparison.kind == Comparison::Kind::floating || knob->numbers->is_float() ||
        std::popcount(target.operands.sources) > 2 ||
        (at == 0 && target.operands.is_exact[1] && judge_.random.one_in(2)))
      continue;
    const std::uint64_t own = knob->get(start);
    const std::uint64_t mask =
        comparison.kind == Comparison::Kind::bits ? comparison.mask : comparison.all_bits();
    if ((((at == 0 ? comparison.left : comparison.right) ^ own) & mask & knob->numbers->mask()) !=
            0 ||
        (mask & knob->numbers->mask()) == 0)
      continue;
    const std::uint64_t wanted = at == 0 ? comparison.right + static_cast<std::uint64_t>(difference)
                                         : comparison.left - static_cast<std::uint64_t>(difference);
    knob->set(moved, (own & ~mask) | (wanted & mask));
    return moved;
  }
  return solve_for(
      start, target.reads, {comparison, difference}, target.build,
      [&](const emu::Trace& trace) -> std::optional<Comparison> {
        std::vector<Comparison> all =
            comparisons_in(trace, Address{static_cast<std::uint32_t>(comparison.site)});
        std::erase_if(all, [&](const Comparison& other) { return !other.same_place(comparison); });
        return target.turn < all.size() ? std::optional(all[target.turn]) : std::nullopt;
      });
}

std::optional<InventedCase> PairSteering::steer_index(const InventedCase& start,
                                                      const Indexing& indexing, Address wanted) {
  const InventedSide& side = *judge_.sides[original];
  const auto accesses_at_site = [&](const emu::Trace& trace) {
    std::vector<Comparison> all;
    for (std::size_t at = 0; at < trace.steps.size(); ++at) {
      const emu::Step& step = trace.steps[at];
      if (step.instruction->address == indexing.site && step.access_count > 0)
        all.push_back({.left = trace.accesses_of(step)[0].range.begin.value,
                       .right = wanted.value,
                       .step = at});
    }
    return all;
  };
  const std::vector<Comparison> turns = accesses_at_site(side.trace);
  const auto turn = static_cast<std::size_t>(
      std::ranges::find(turns, indexing.step, &Comparison::step) - turns.begin());
  if (turn == turns.size()) return {};
  const std::uint64_t sources = side.shadow.operands[indexing.step].sources;
  return solve_for(start,
                   reads_among(side, sources != 0 ? sources : ~0ULL, indexing.step, most_variables),
                   {turns[turn], 0}, original, [&](const emu::Trace& trace) {
                     const std::vector<Comparison> all = accesses_at_site(trace);
                     return turn < all.size() ? std::optional(all[turn]) : std::nullopt;
                   });
}

/// Puts what a model such as `strcmp` has compared an input with in that input's place.
std::vector<InventedCase> PairSteering::splices(const InventedCase& start, Build build) {
  std::vector<InventedCase> cases;
  const InventedSide& side = *judge_.sides[build];
  for (const emu::ByteComparison& compared : side.trace.byte_comparisons) {
    const std::uint64_t key = mix(side.trace.steps[compared.step - 1].instruction->address.value +
                                  hash_of(as_text(compared.right_bytes)));
    for (const bool to_left : {true, false}) {
      const Spot first = judge_.world.spot_at(to_left ? compared.left : compared.right, build);
      const std::optional<PairId> pair = judge_.world.places[first.region].pair;
      if (first.region == Places::none || (pair && !judge_.bench.pairing[*pair].is_input) ||
          cases.size() >= 64 || !is_worth_a_try(key + (to_left ? 1 : 0), false))
        continue;
      InventedCase spliced = start;
      Spot spot = first;
      for (const std::uint8_t byte : to_left ? compared.right_bytes : compared.left_bytes) {
        Input& input = spliced.values[spot.place()];
        input = {.bits = (input.bits & ~(0xFFU << 8 * spot.byte())) | std::uint32_t{byte}
                                                                          << 8 * spot.byte()};
        ++spot.offset;
      }
      cases.push_back(std::move(spliced));
    }
  }
  return cases;
}

/// Where one build reads a place after a call and the other does not, the callee changes it.
std::vector<InventedCase> PairSteering::effects(const InventedCase& start) {
  std::vector<InventedCase> cases;
  for (const Build build : both_builds) {
    const std::vector<Read>& others = judge_.sides[other_than(build)]->memory.reads;
    if (others.size() > 400) continue;
    for (Read read : judge_.sides[build]->memory.reads) {
      const auto is_alike = [&](const Read& other) {
        return other.place == read.place && other.call == read.call;
      };
      // No callee changes the class of an object.
      const auto is_virtual = [&](const Call& call) {
        Places& places = judge_.world.places;
        return places[places[call.callee].pointer.region].pointer == read.place;
      };
      if (read.call == Places::none ||
          std::ranges::any_of(judge_.sides[build]->observation.calls, is_virtual) ||
          !std::ranges::contains(others, read.place, &Read::place) ||
          std::ranges::any_of(others, is_alike) || !is_worth_a_try(mix(read.site.value), false))
        continue;
      InventedCase changed = start;
      read.is_again = true;
      const bool is_pointer = judge_.world.inventor.kind_of(read.place) >= Hint::Kind::pointer;
      input_of(changed, read) = is_pointer
                                    ? Input{judge_.world.places.derived(read.call, " gives->")}
                                    : Input{.bits = read.bits ^ 1U << 8 * read.byte};
      cases.push_back(std::move(changed));
    }
  }
  return cases;
}

void PairSteering::steer(const InventedCase& given, bool only_open, const Take& take) {
  InventedCase start = given;
  std::vector<Target> targets;
  std::vector<InventedCase> ready;
  for (const Build build : both_builds) {
    judge_.run(build, start);
    targets.append_range(targets_in(build, only_open));
    ready.append_range(splices(start, build));
  }
  if (!only_open) ready.append_range(effects(start));
  for (InventedCase& values : ready) {
    if (!take(std::move(values))) return;
  }
  for (Target& target : targets) {
    target.is_open = std::ranges::any_of(target.comparison.branches, [&](Address branch) {
      return coverage_[target.build].is_open(branch);
    });
    if (only_open && !target.is_open) continue;
    for (const std::int64_t difference : differences_for(target)) {
      std::optional<InventedCase> moved = move(start, target, difference);
      if (moved && !take(std::move(*moved))) return;
    }
  }
}

}  // namespace doppel::diff
