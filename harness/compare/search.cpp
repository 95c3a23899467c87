#include "harness/compare/search.hpp"

#include <algorithm>

#include "harness/compare/inlining.hpp"
#include "harness/compare/repairs.hpp"

namespace doppel::diff {

PairSearch::PairSearch(PairJudge& judge, Judge rule)
    : coverage{BuildCoverage(judge.bench.pairing, original,
                             judge.bench.pairing[judge.plan.function].start(original)),
               BuildCoverage(judge.bench.pairing, rebuilt,
                             judge.bench.pairing[judge.plan.function].start(rebuilt))},
      steering(judge, coverage),
      judge_(judge),
      rule_(std::move(rule)) {
  const Pairing& pairing = judge.bench.pairing;
  std::set<std::uint32_t> constants;
  for (const Build build : both_builds) {
    for (const emu::Instruction* instruction :
         own_code(pairing, build, pairing[judge.plan.function].start(build))) {
      if (!instruction->is(emu::Op::cmp, emu::Op::test, emu::Op::and_)) continue;
      const emu::Operand& operand = instruction->operands[1];
      if (operand.kind == emu::Operand::Kind::immediate &&
          !pairing.binary(build).holds_address(*instruction, Address{operand.value}))
        constants.insert(operand.value);
    }
  }
  judge.world.inventor.constants.assign_range(constants);
}

bool PairSearch::is_covered() const {
  return std::ranges::all_of(coverage, &BuildCoverage::is_complete);
}

InventedCase PairSearch::fresh() {
  // Code tests a local for zero or against it, so an unset one must be each.
  constexpr std::array<std::uint8_t, 4> garbages{0xA5, 0xA5, 0x5A, 0};
  return {judge_.random.next() | 1, judge_.random.pick(garbages)};
}

InventedCase PairSearch::mutant_of(InventedCase values, const std::vector<Read>& reads) {
  Random& random = judge_.random;
  values.seed = random.next() | 1;
  if (random.one_in(4)) values.garbage = fresh().garbage;
  const std::uint64_t changes = random.one_in(4) ? 1 + reads.size() / 3 : 1 + random.below(3);
  for (std::uint64_t change = 0; change < changes && !reads.empty(); ++change) {
    Read read = random.pick(reads);
    const Hint& hint = judge_.world.inventor.hint_for(read.place, {}, read.size);
    if (read.is_again && (hint.kind >= Hint::Kind::pointer || random.one_in(2))) continue;
    Input& input = input_of(values, read);
    const bool is_integer = input.region == Places::none && hint.kind <= Hint::Kind::halves &&
                            hint.kind != Hint::Kind::flag;
    if (is_integer && random.one_in(3)) {
      const auto bit = static_cast<std::uint32_t>(8 * read.byte + random.below(8ULL * read.size));
      input.bits = random.one_in(2)
                       ? input.bits ^ 1U << bit
                       : input.bits + (random.one_in(2) ? 1U : ~0U) * (1U << 8 * read.byte);
    } else if (const Read& other = random.pick(reads);
               is_integer && random.one_in(6) && other.size == read.size && !other.is_again &&
               judge_.world.inventor.kind_of(other.place) < Hint::Kind::pointer) {
      input.bits = other.bits;
    } else if (input.region != Places::in_file || random.one_in(4)) {
      input = judge_.world.inventor.draw(random.next() | 1, read.place, hint);
    }
  }
  return values;
}

bool PairSearch::take(InventedCase values) {
  if (is_over_) return false;
  const Fate fate = rule_(values);
  is_over_ = fate == Fate::last;
  if (fate != Fate::compared) {
    if (fate == Fate::dropped) last_dropped_ = std::move(values);
    return !is_over_;
  }
  ++compared_;
  const bool original_gains =
      coverage[original].add(*judge_.sides[original], *judge_.sides[rebuilt]);
  if (coverage[rebuilt].add(*judge_.sides[rebuilt], *judge_.sides[original]) || original_gains) {
    last_gain_ = judge_.effort;
    kept.push_back({values, judge_.sides[original]->memory.reads});
    kept.back().reads.append_range(judge_.sides[rebuilt]->memory.reads);
  }
  last_compared_ = std::move(values);
  return true;
}

void PairSearch::take_one_more() {
  Random& random = judge_.random;
  const auto take_steered = [this](InventedCase values) {
    return take(std::move(values)) && judge_.effort < limit_;
  };
  if (std::exchange(plan_changes_, judge_.plan_changes) != judge_.plan_changes) {
    steering.forget();
    steered_ = 0;
  }
  if (steered_ < kept.size()) return steering.steer(kept[steered_++].values, false, take_steered);
  if (kept.empty() || random.one_in(3)) {
    take(fresh());
  } else {
    // The later ones reach deeper.
    const Kept& start = kept[std::max(random.below(kept.size()), random.below(kept.size()))];
    take(mutant_of(start.values, start.reads));
  }
  if (is_covered() || !random.one_in(4)) return;
  // A case that did not finish may be one change from one that does.
  std::optional<InventedCase>& start =
      last_dropped_ && (!last_compared_ || random.one_in(4)) ? last_dropped_ : last_compared_;
  if (start) steering.steer(*std::exchange(start, {}), true, take_steered);
}

void PairSearch::run(std::uint64_t cases, std::uint64_t patience) {
  constexpr int first_fresh = 8;
  constexpr std::uint64_t steps_a_case = 400;
  const std::uint64_t start = last_gain_ = judge_.effort;
  const std::uint64_t size =
      coverage[original].counts().instructions + coverage[rebuilt].counts().instructions;
  for (int turn = 0; turn < first_fresh && judge_.effort - start < patience; ++turn) take(fresh());
  patience += patience * size / 400;
  limit_ = start + std::max(10 * patience, cases * steps_a_case);
  bool has_proved = false;
  while (!is_over_) {
    const std::uint64_t idle = judge_.effort - last_gain_;
    const bool has_enough = compared_ >= cases || judge_.effort - start >= cases * steps_a_case;
    if (!has_proved && !is_covered() && idle > patience / 4) {
      for (BuildCoverage& each : coverage) each.rule_out_the_impossible();
      has_proved = true;
    }
    const bool is_steered = steered_ == kept.size();
    if (has_enough &&
        ((is_steered && (is_covered() || idle > patience)) || judge_.effort >= limit_))
      break;
    take_one_more();
  }
  for (BuildCoverage& each : coverage) each.rule_out_the_impossible();
}

}  // namespace doppel::diff
