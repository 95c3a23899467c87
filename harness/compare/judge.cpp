#include "harness/compare/judge.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "harness/compare/inlining.hpp"
#include "harness/compare/repairs.hpp"

namespace doppel::diff {
namespace {

using Ending = Observation::Ending;

constexpr int most_repairs = 40;
constexpr std::size_t largest_budget = 260'000;
/// Code without optimisation takes many more steps for the same work.
constexpr std::size_t slowness = 10;
constexpr int deepest_confirmation = 5;
constexpr std::uint64_t effort_of_a_confirmation = 150'000;
constexpr const char* odd_pointer = "an input pointed into a global that it has nothing to do with";

Ruling out_of_domain(std::string reason) { return {Verdict::out_of_domain, std::move(reason)}; }

Ruling in_doubt(Discrepancy discrepancy, std::string_view why) {
  return {Verdict::inconclusive,
          fmt::format("{} differs (original: {}; rebuilt: {}), but {}", discrepancy.name,
                      discrepancy.values[original], discrepancy.values[rebuilt], why),
          std::move(discrepancy)};
}

/// An optimiser stores a few narrow fields at once, with zeros between them.
bool may_be_padding(const InventedCase& values, const Discrepancy& discrepancy) {
  const auto& [own, other] = discrepancy.words;
  if (!own || !other || !other->memory || discrepancy.kind == Discrepancy::Kind::argument)
    return false;
  const std::uint32_t differing = (own->bits ^ other->bits) & ~own->ignored;
  std::uint32_t bytes = 0;
  for (std::uint32_t byte = 0xFF; byte != 0; byte <<= 8)
    bytes |= (differing & byte) != 0 ? byte : 0;
  return bytes != ~0U && (own->bits & bytes) == 0 &&
         (other->bits & bytes) == (values.garbage * 0x01010101U & bytes);
}

/// Whether each build has a small number that no input has gone into. They must differ in the low
/// byte, since the callee may take no more.
bool is_of_constants(const Discrepancy& discrepancy) {
  const auto is_constant = [](const std::optional<Word>& word) {
    return word && word->is_constant && word->bits + 0x10000 < 0x20000;
  };
  const auto& [own, other] = discrepancy.words;
  return is_constant(own) && is_constant(other) && ((own->bits ^ other->bits) & 0xFF) != 0;
}

/// An arena that is clear of both images.
emu::Arena arena_for(const Pairing& pairing) {
  const emu::Arena arena(pairing.image(original).base);
  return arena.range().overlaps(pairing.image(rebuilt).range())
             ? emu::Arena(pairing.image(rebuilt).base)
             : arena;
}

}  // namespace

Bench::Bench(const Pairing& paired)
    : pairing(paired),
      arena(arena_for(paired)),
      original_(paired, original, arena, signatures),
      rebuilt_(paired, rebuilt, arena, signatures) {}

PairJudge::PairJudge(Bench& shared, PairId function, std::uint64_t seed)
    : bench(shared),
      plan{function, shared.signatures.of(function), inlined_callees(shared.pairing, function)},
      random(seed ^ hash_of(shared.pairing[function].name)),
      result_type_(shared.pairing, function) {}

const Observation& PairJudge::run(Build build, InventedCase& values) {
  constexpr std::uint64_t steps_a_run = 16;
  if (build == original || world.loaded != &values) world.load(values);
  InventedSide& side = *sides[build];
  const std::size_t budget =
      build == original
          ? plan.budget
          : std::max(plan.budget,
                     slowness * std::min(sides[original]->trace.steps.size(), plan.budget));
  const Observation& observation = side.run(world, plan, values.garbage, budget);
  effort +=
      steps_a_run + side.trace.steps.size() + side.memory.reads.size() + observation.stores.size();
  return observation;
}

Comparer PairJudge::comparer() {
  const Both<const Observation*> seen{&sides[original]->observation, &sides[rebuilt]->observation};
  const bool have_returned =
      seen[original]->ending == Ending::returned && seen[rebuilt]->ending == Ending::returned;
  Comparer comparer(world, sides, seen,
                    have_returned ? result_type_.read(sides) : ResultType::Reading{});
  if (bench.pairing[plan.function].name.contains("::~"))
    comparer.destroyed = world.input_at({Places::arguments, 0}).region;
  return comparer;
}

bool PairJudge::repair(Build build, const Repair& repair) {
  return apply(repair, world, *sides[build], random);
}

bool PairJudge::run_both(InventedCase& values) {
  for (int tries = 0; tries < most_repairs; ++tries) {
    const auto* const failed = std::ranges::find_if(
        both_builds, [&](Build build) { return !run(build, values).is_finished(); });
    if (failed == both_builds.end()) return true;
    if (!repair(*failed, sides[*failed]->observation.cure)) break;
  }
  return false;
}

Ruling PairJudge::attempt(InventedCase& values, bool may_repair) {
  const std::uint64_t limit = effort + 2 * plan.budget + 16'000;
  for (int tries = 1;; ++tries) {
    if (std::optional<Ruling> ruling =
            try_once(values, may_repair && tries < most_repairs && effort < limit))
      return std::move(*ruling);
  }
}

/// Some functions fill a large table whatever their inputs are.
bool PairJudge::finishes_with_more_steps(InventedCase& values) {
  if (long_runs_left_ == 0 || plan.budget >= largest_budget) return false;
  const std::size_t usual = std::exchange(plan.budget, largest_budget);
  const bool is_over = run(original, values).ending != Ending::out_of_budget;
  plan.budget =
      is_over ? std::max(usual, std::min(2 * sides[original]->trace.steps.size(), largest_budget))
              : usual;
  long_runs_left_ -= is_over ? 0 : 1;
  return is_over && plan.budget > usual;
}

std::optional<Ruling> PairJudge::try_once(InventedCase& values, bool may_repair) {
  const std::size_t known_reals = plan.returns_real.size();
  for (const auto& [offset, passed] : arguments_passed) {
    Input& input = values.values[{Places::arguments, offset}];
    if (may_repair && (input.region != Places::none || !std::ranges::contains(passed, input.bits)))
      input = {.bits = random.pick(passed)};
  }
  if (const Observation& seen = run(original, values); !seen.is_finished()) {
    if (seen.ending == Ending::unknown)
      return Ruling{Verdict::inconclusive, "the original " + seen.problem};
    const bool is_long = seen.ending == Ending::out_of_budget;
    const std::string problem = seen.problem;
    const bool joins =
        seen.doubt.kind != Repair::Kind::none && seen.cure.kind != Repair::Kind::point;
    if (may_repair && ((joins && repair(original, seen.doubt)) || repair(original, seen.cure)))
      return {};
    // A case that has run out of repairs is only worth it if no other has ever finished.
    const bool has_nothing_to_repair = may_repair || !has_finished_;
    if (is_long && has_nothing_to_repair && finishes_with_more_steps(values)) return {};
    return out_of_domain("the original " + problem);
  }
  has_finished_ = true;
  const Observation& seen = run(rebuilt, values);
  if (plan.returns_real.size() != known_reals) return {};
  if (!seen.is_finished()) return rule_on_rebuilt_failure(values, may_repair);
  std::optional<Discrepancy> discrepancy = comparer().first();
  if (discrepancy) return rule_on_difference(values, std::move(*discrepancy), may_repair);
  // A case that could not count against the function must not count for it.
  if (redraw_odd_pointers(world, sides))
    return may_repair ? std::nullopt : std::optional(out_of_domain(odd_pointer));
  return rule_on_loose_globals({});
}

/// Whether the original has tested one of the inputs that have made the rebuilt code fault.
bool PairJudge::is_guarded_in_original(std::uint64_t sources) {
  const std::vector<Place> guarded = places_tested(*sides[original]);
  const std::vector<Read> culprits =
      reads_among(*sides[rebuilt], sources, sides[rebuilt]->trace.steps.size(), 8);
  return culprits.empty() || std::ranges::any_of(culprits, [&](const Read& read) {
           return std::ranges::binary_search(guarded, read.place);
         });
}

std::optional<Ruling> PairJudge::rule_on_rebuilt_failure(InventedCase& values, bool may_repair) {
  InventedSide& side = *sides[rebuilt];
  const Observation& seen = side.observation;
  if (seen.ending == Ending::unknown)
    return Ruling{Verdict::inconclusive, "the rebuilt code " + seen.problem};
  if (redraw_odd_pointers(world, sides))
    return may_repair ? std::nullopt : std::optional(out_of_domain(odd_pointer));
  if (std::optional<Ruling> ruling = rule_on_overrun()) return ruling;
  // The rebuilt code may be inside what it has inlined, where the original has called a stub.
  const std::vector<Call>& calls = sides[original]->observation.calls;
  const std::span<const Call> later =
      std::span(calls).subspan(std::min(seen.calls.size(), calls.size()));
  // An optimiser moves a load to where it is needed, and turns a loop into a formula. So it is only
  // a fault of the rebuilt code if the original takes care to avoid it.
  const bool is_null =
      seen.cure.kind == Repair::Kind::point && side.memory.reads[seen.cure.read - 1].bits == 0;
  bool is_real = seen.ending == Ending::faulted &&
                 (seen.cure.kind != Repair::Kind::point || is_null) && !seen.is_doubt_strong &&
                 !sides[original]->observation.is_doubt_strong &&
                 is_guarded_in_original(seen.cure.sources);
  if (seen.ending == Ending::out_of_budget) {
    const std::vector<Read> counts =
        reads_among(side, seen.cure.sources, side.trace.steps.size(), 16);
    is_real = seen.doubt.kind == Repair::Kind::none &&
              std::ranges::all_of(
                  counts, [](const Read& read) { return read.size < 2 || read.bits + 16 < 256; });
    if (is_real) {
      effort += side.run(world, plan, values.garbage, largest_budget).stores.size() +
                side.trace.steps.size();
      if (seen.is_finished()) plan.budget = side.trace.steps.size();
      if (seen.is_finished()) return {};
    }
  }
  if (!is_real) {
    if (may_repair && ((seen.cure.kind != Repair::Kind::point && repair(rebuilt, seen.doubt)) ||
                       repair(rebuilt, seen.cure)))
      return {};
    return out_of_domain("the rebuilt code " + seen.problem);
  }
  Discrepancy discrepancy{Discrepancy::Kind::ending, "the ending", {"finishes", seen.problem}};
  for (const Build build : both_builds)
    discrepancy.steps[build] = static_cast<std::uint32_t>(sides[build]->trace.steps.size());
  for (const Call& call : later) {
    const bool is_inlined = call.pair &&
                            !std::ranges::contains(seen.calls, call.callee, &Call::callee) &&
                            seen.ending == Ending::out_of_budget;
    if (is_inlined && discrepancy.callees.empty()) discrepancy.callees = {*call.pair};
  }
  return rule_on_loose_globals({Verdict::diverge, {}, std::move(discrepancy)});
}

std::optional<Ruling> PairJudge::rule_on_overrun() {
  const std::optional<Overrun> overrun =
      overrun_among(indexings_of(bench.pairing, bench.arena, sides));
  effort += sides[original]->trace.steps.size() + sides[rebuilt]->trace.steps.size();
  if (!overrun) return {};
  if (overrun->is_certain) excusing_sites.insert(overrun->site);
  return overrun->is_certain
             ? out_of_domain(fmt::format("the original overran an array at {}", overrun->site))
             : Ruling{Verdict::inconclusive,
                      fmt::format(
                          "the builds differ where the original may have overrun an array, at {}",
                          overrun->site)};
}

std::optional<Ruling> PairJudge::rule_on_difference(InventedCase& values, Discrepancy discrepancy,
                                                    bool may_repair) {
  for (const Build build : both_builds) {
    if (!sides[build]->observation.is_doubt_strong) continue;
    if (may_repair && repair(build, sides[build]->observation.doubt)) return {};
    return out_of_domain("pointers that are subtracted were not to elements of one array");
  }
  if (may_repair && redraw_odd_floats(world, random)) return {};
  if (discrepancy.kind == Discrepancy::Kind::result && !discrepancy.doubt.empty() &&
      has_register_doubt_) {
    const std::string doubt = discrepancy.doubt;
    return in_doubt(std::move(discrepancy), doubt);
  }
  if (redraw_odd_pointers(world, sides))
    return may_repair ? std::nullopt : std::optional(out_of_domain(odd_pointer));
  if (std::optional<Ruling> ruling = rule_on_overrun()) return ruling;

  Observation masked = sides[original]->observation;
  for (const std::uint8_t garbage :
       {static_cast<std::uint8_t>(~values.garbage),
        std::uint8_t{values.garbage == 0 ? std::uint8_t{0x5A} : std::uint8_t{0}}}) {
    const Observation& again = sides[original]->run(world, plan, garbage, plan.budget);
    effort += sides[original]->trace.steps.size();
    if (!ignore_garbage(masked, again))
      return out_of_domain("what the original does depends on a local that it has not set");
  }
  sides[original]->run(world, plan, values.garbage, plan.budget);
  sides[original]->observation = std::move(masked);
  std::optional<Discrepancy> left = comparer().first();
  if (!left) return rule_on_loose_globals({});
  if (left->doubt.empty() && may_be_padding(values, *left))
    left->doubt = "that may be padding, which the rebuilt code leaves unset";
  const std::string doubt = left->doubt;
  // Once that stands, there is no need to look into every case that shows it again.
  has_register_doubt_ |= !doubt.empty() && left->kind == Discrepancy::Kind::result;
  return rule_on_loose_globals(doubt.empty() ? Ruling{Verdict::diverge, {}, std::move(left)}
                                             : in_doubt(std::move(*left), doubt));
}

/// A global with no counterpart is no input, and what is written to it is compared with nothing.
Ruling PairJudge::rule_on_loose_globals(Ruling ruling) const {
  for (const Build build : both_builds) {
    Binary& binary = bench.pairing.binary(build);
    const emu::Trace& trace = sides[build]->trace;
    for (const LooseAccess& access : sides[build]->observation.loose) {
      // A stack cookie is mixed with the frame's address as soon as it is read.
      const emu::Instruction* next =
          access.step < trace.steps.size() ? trace.steps[access.step].instruction : nullptr;
      const bool is_cookie = !access.is_write && next != nullptr && next->is(emu::Op::xor_) &&
                             (next->reads & (emu::state_of(esp) | emu::state_of(ebp))) != 0;
      const bool is_never_read =
          access.is_write && binary.image.names_every_object &&
          !binary.references.any_to(binary.symbol_around(access.address), [](const auto& use) {
            return use.kind != emu::References::Use::Kind::write;
          });
      if (is_cookie || is_never_read) continue;
      std::string reason =
          fmt::format("{} {} {}, which has no counterpart; name it in both", name_of(build),
                      access.is_write ? "writes" : "reads", binary.describe(access.address));
      if (ruling.diverges()) return in_doubt(std::move(*ruling.discrepancy), reason);
      return {Verdict::inconclusive, std::move(reason)};
    }
  }
  return ruling;
}

std::vector<PairId> PairJudge::stubs_called() const {
  std::vector<PairId> stubs;
  for (const InventedSide* side : sides) {
    for (const Call& call : side->observation.calls) {
      if (call.pair && !std::ranges::contains(stubs, *call.pair)) stubs.push_back(*call.pair);
    }
  }
  return stubs;
}

/// A hash of the branches that the function itself has taken, in the build that has them both ways.
std::uint64_t PairJudge::own_path() const {
  std::uint64_t hash = 0;
  for (const InventedSide* side : sides) {
    const emu::ControlFlow& flow =
        bench.pairing.binary(side->build)
            .usage.flow_of(bench.pairing[plan.function].start(side->build));
    std::set<Address> run;
    for (const emu::Step& step : side->trace.steps) {
      if (step.instruction->flow != emu::Flow::next &&
          flow.instructions.contains(step.instruction->address))
        run.insert(step.instruction->address);
    }
    for (const Address address : run) hash = mix(hash + address.value + 1);
  }
  return hash;
}

// A stub can give an answer that its function never would, and one build may have inlined it.
Ruling PairJudge::confirm(InventedCase& values, Ruling ruling, int depth) {
  constexpr int tries_before_adopting = 4;
  const Discrepancy& found = *ruling.discrepancy;
  const std::vector<PairId> suspects = found.callees.empty() ? stubs_called() : found.callees;
  if (suspects.empty()) return ruling;
  // Both builds made the same calls, and used the same answers. A compiler drops one that it knows.
  const auto use_differs = [&](const auto& calls) {
    const auto& [left, right] = calls;
    return left.pair && left.drops_result != right.drops_result &&
           !bench.pairing.binary(original).is_result_dropped(
               bench.pairing[*left.pair].start(original));
  };
  const bool is_plain =
      std::ranges::none_of(
          std::views::zip(sides[original]->observation.calls, sides[rebuilt]->observation.calls),
          use_differs) &&
      found.callees.empty() && found.kind != Discrepancy::Kind::calls && values.effects.empty() &&
      ruling.diverges() && (depth == 0 || sides[original]->observation.pointees.empty());
  const bool is_of_a_number =
      found.kind == Discrepancy::Kind::argument && !found.is_of_local && ruling.diverges();
  // The same calls, so neither build has inlined one; and no answer has gone into the argument.
  if (depth == 0 && is_of_a_number && values.effects.empty() && is_of_constants(found) &&
      std::ranges::equal(sides[original]->observation.calls, sides[rebuilt]->observation.calls, {},
                         &Call::callee, &Call::callee) &&
      !comparer().differ_in_order())
    return ruling;
  if (depth == 0) confirmation_limit_ = effort + effort_of_a_confirmation;
  if (depth == deepest_confirmation || effort > confirmation_limit_)
    return is_plain ? ruling : in_doubt(found, "its callees could not be run to confirm that");

  const std::uint64_t path = own_path();
  const std::set<PairId> before = plan.runs;
  plan.runs.insert(suspects.begin(), suspects.end());
  bool has_agreed = false;
  bool has_kept_path = false;
  std::set<PairId> agreeing;
  for (int tries = 0; tries < (is_of_a_number && depth == 0 ? tries_before_adopting : 1); ++tries) {
    InventedCase trial = values;
    if (tries > 0 || trial.seed == 0) trial.seed = random.next() | 1;
    const std::set<PairId> trying = plan.runs;
    Ruling real = attempt(trial, true);
    const bool same_path = own_path() == path;
    if (real.discrepancy && (real.diverges() || !real.discrepancy->callees.empty()))
      real = confirm(trial, std::move(real), depth + 1);
    if (real.diverges()) {
      std::ranges::set_difference(plan.runs, before,
                                  std::inserter(real.confirmed_by, real.confirmed_by.end()));
      plan.runs = before;
      values = std::move(trial);
      return real;
    }
    // A doubt about a register is no answer to this question.
    if (real.agrees() ||
        (real.discrepancy && real.discrepancy->kind == Discrepancy::Kind::result)) {
      has_agreed = true;
      has_kept_path |= same_path;
      agreeing = plan.runs;
    }
    plan.runs = trying;
  }
  plan.runs = before;
  if (is_plain && !has_kept_path) return ruling;
  if (has_agreed && (has_kept_path || !found.callees.empty())) {
    plan.runs = std::move(agreeing);
    return {};
  }
  // Inlined code reads what the stub's caller does not, so the case may not suit it at all.
  if (found.kind == Discrepancy::Kind::calls || !ruling.diverges() ||
      ++unconfirmed_[found.fault()] > 8) {
    plan.runs.insert(suspects.begin(), suspects.end());
    if (depth > 0 || found.kind == Discrepancy::Kind::calls || !ruling.diverges())
      return out_of_domain("a callee that had to run did not finish");
  }
  return in_doubt(found, "that could not be confirmed with its callees really run");
}

Ruling PairJudge::operator()(InventedCase& values) {
  for (;;) {
    Ruling ruling = attempt(values, true);
    if (!ruling.discrepancy || (!ruling.diverges() && ruling.discrepancy->callees.empty()))
      return ruling;
    const std::size_t known = plan.runs.size();
    ruling = confirm(values, std::move(ruling), 0);
    if (plan.runs.size() == known) return ruling;
    ++plan_changes;
    if (!ruling.agrees()) return ruling;
  }
}

}  // namespace doppel::diff
