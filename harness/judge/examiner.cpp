#include "harness/judge/examiner.hpp"

#include "harness/judge/garbage.hpp"
#include "harness/judge/strays.hpp"
#include "harness/judge/undeclared.hpp"

namespace doppel {
namespace {

using Ending = Outcome::Ending;

constexpr std::size_t step_limit = 200'000;

/// Forces a scramble for as long as it lives.
class Forced {
 public:
  Forced(World& world, const Scramble& scramble)
      : world_(world), outer_(std::exchange(world.forced_scramble, scramble)) {}
  Forced(const Forced&) = delete;
  Forced& operator=(const Forced&) = delete;
  ~Forced() { world_.forced_scramble = outer_; }

 private:
  World& world_;
  std::optional<Scramble> outer_;
};

}  // namespace

Examiner::Examiner(Judge& judge, World& world, CallLog& calls, EmulatedSide& original)
    : judge_(judge),
      world_(world),
      calls_(calls),
      original_(original),
      locals_(original.image),
      overruns_(world, locals_),
      signatures_(world, calls, original, locals_) {
  world.forced_scramble.reset();
}

/// Traces the case, and takes in the globals and the frames that it shows.
const TracedRun& Examiner::learn_from(const Case& values) {
  const TracedRun& run = original_.trace(values, step_limit);
  const emu::Trace& trace = run.trace;
  if (own_code_.empty()) {
    for (const auto& [address, instruction] :
         emu::follow(original_.image, original_.targets.entry, original_.targets.stops)
             .instructions) {
      own_code_[address] = instruction.next();
    }
  }
  const auto is_own = [this](Address site) {
    const auto after = own_code_.upper_bound(site);
    return after != own_code_.begin() && site < std::prev(after)->second;
  };
  if (!world_.memory.first_used.empty()) {
    for (const emu::Step& step : trace.steps)
      own_code_[step.instruction->address] = step.instruction->next();
    world_.undeclared->learn_pages(is_own);
  }
  for (const emu::Access& access : trace.accesses) {
    if (original_.image.range().contains(access.range.begin))
      world_.undeclared->learn_access(access.range, access.write, is_own);
  }

  PointeeLog& pointees = calls_.pointees;
  for (const std::size_t step : run.call_steps) {
    if (step == 0 || step >= trace.steps.size() || !pointees.met_unknown_site()) break;
    const Address esp = trace.steps[step].esp();
    std::erase_if(pointees.unknown_sites, [&](const PointeeLog::Site& site) {
      const emu::Instruction& call = *trace.steps[step - 1].instruction;
      if (site.esp != esp || (call.flow == emu::Flow::call && site.back != call.next()))
        return false;
      pointees.frames[site] = locals_.marks_at(trace, step);
      return true;
    });
  }
  // A call that a trace does not reach is compared as far as its arguments say.
  if (!trace.complete) {
    for (const PointeeLog::Site& site : pointees.unknown_sites) pointees.frames[site];
  }
  pointees.unknown_sites.clear();
  return run;
}

Judgement Examiner::refuse(const Overruns::Finding& finding) const {
  return judge_.refuse(finding.is_certain ? Verdict::out_of_domain : Verdict::inconclusive,
                       finding.reason);
}

std::optional<Judgement> Examiner::examine_overflow(const Case& values) {
  // What runs off the end of a global changes its last bytes on the way, or those after it.
  const auto is_near_an_end = [&](const emu::ChangedLine& line) {
    return std::ranges::any_of(world_.schema.routine.globals, [&](const Routine::Global& global) {
      const Address end = global.address + global.type().size;
      return global.type().size > 8 && line.address <= end && end <= line.address + line.size;
    });
  };
  if (std::ranges::none_of(judge_.original_.changes, is_near_an_end)) return {};
  const Forced pristine(world_, {});
  if (const auto finding = overruns_.plain_in(original_.trace(values, 4 * step_limit).trace))
    return refuse(*finding);
  return {};
}

std::optional<Judgement> Examiner::examine_unfinished(const Case& values) {
  const Scramble usual = world_.scramble();
  {
    const Forced pristine(world_, {});
    if (usual.parts != 0 && world_.has_unchosen()) {
      world_.load(values);
      original_.run(values, judge_.original_);
    }
    if (judge_.original_.ending == Ending::failed) return {};
    if (judge_.original_.ending == Ending::unknown) {
      // A frame that was overrun can pass for any mistake in a binding.
      const auto finding = overruns_.plain_in(original_.trace(values, 4 * step_limit).trace);
      return finding ? std::optional(refuse(*finding)) : std::nullopt;
    }
  }
  world_.load(values);
  return examine(values, true);
}

Judgement Examiner::examine_pristine(const Case& values) {
  const bool is_same_run = world_.scramble() == Scramble{} || !world_.has_unchosen();
  const Outcome first = judge_.original_;
  const Forced pristine(world_, {});
  const TracedRun& run = learn_from(values);
  if (std::string why = stray_access(world_, original_, values, run); !why.empty())
    return judge_.refuse(Verdict::out_of_domain, why);
  if (const auto finding = overruns_.plain_in(run.trace)) return refuse(*finding);
  if (std::string why = signatures_.omitted_argument(run); !why.empty())
    return judge_.refuse(Verdict::inconclusive, why);

  Judgement judgement = judge_.run_both(values);
  if (judge_.original_.ending != Ending::finished &&
      (!is_same_run || first.ending != Ending::finished))
    return judgement;
  if (judgement.mismatch) {
    if (const auto finding = overruns_.likely_in(run.trace, judge_.port_)) {
      if (std::exchange(has_tried_simplest_, true)) return refuse(*finding);
      // The simplest case shows which arrays are indexed from their end. Without it, a saved case
      // would be judged by what happened to run before it.
      const Case simplest = world_.schema.simplest();
      if (judge_.run_both(simplest).agrees())
        overruns_.note_agreement(original_.trace(simplest, step_limit).trace);
      judge_.run_both(values);
      return examine_pristine(values);
    }
  } else if (judgement.agrees()) {
    overruns_.note_agreement(run.trace);
  }
  const std::size_t known_padding = judge_.differ.garbage_padding.size();
  // The first run had other garbage, which may be the only one that shows a dependence.
  const Outcome& outcome =
      is_same_run && first.ending == Ending::finished ? first : judge_.original_;
  if (std::string why = garbage_in(original_, judge_.differ, world_, values, outcome);
      !why.empty()) {
    const Judgement excused = judge_.conclude(values, {Difference::Kind::state, "garbage"});
    return excused.verdict == Verdict::excused ? excused
                                               : judge_.refuse(Verdict::inconclusive, why);
  }
  has_examined_ = true;
  has_effects_ |= !outcome.changes.empty() || !outcome.calls.empty() || outcome.float_modes != 0 ||
                  std::ranges::any_of(run.trace.accesses, [&](const emu::Access& access) {
                    return access.write && (world_.object_at(access.range.begin) != none ||
                                            original_.image.range().contains(access.range.begin));
                  });
  most_allocations = std::max(most_allocations, outcome.allocations);
  return judge_.differ.garbage_padding.size() == known_padding ? judgement
                                                               : judge_.run_both(values);
}

bool Examiner::differs_under(const Case& values, const Scramble& scramble) {
  const Forced forced(world_, scramble);
  return !judge_.run_both(values).agrees();
}

Judgement Examiner::blame_padding(const Case& values, Difference difference) {
  if (difference.kind != Difference::Kind::memory || !world_.is_padding(difference.memory.begin)) {
    difference.name += " (it depends on padding in the port's struct: is a field missing?)";
    return judge_.conclude(values, std::move(difference));
  }
  const std::vector<emu::Access>& accesses = original_.trace(values, step_limit).trace.accesses;
  const auto store = std::ranges::find_last_if(accesses, [&](const emu::Access& access) {
    return access.write && access.range.contains(difference.memory.begin);
  });
  if (store.empty() || difference.original_bits != 0 ||
      (world_.is_padding(store.front().range.begin) && store.front().range.size() <= 4)) {
    return judge_.conclude(values, std::move(difference));
  }
  return judge_.refuse(
      Verdict::inconclusive,
      fmt::format("the original clears {} along with its neighbours, and the port does not; "
                  "declare and clear the field or, if there is none, add .ignores(\"padding\")",
                  world_.spot_at(difference.memory.begin).name +
                      ", which is padding in the port's struct,"));
}

Judgement Examiner::blame_unchosen(const Case& values, Scramble scramble) {
  for (const Scramble::Part part : {Scramble::globals, Scramble::padding, Scramble::high_bits}) {
    if (!differs_under(values, {part, scramble.seed})) continue;
    scramble.parts = part;
    break;
  }
  const Forced forced(world_, scramble);
  Judgement judgement = judge_.run_both(values);
  if (judgement.verdict == Verdict::excused) return judgement;
  if (scramble.parts == Scramble::high_bits) {
    return judge_.refuse(
        Verdict::inconclusive,
        "the original reads all 32 bits of an argument that the port declares narrower; make the "
        "parameter std::int32_t and, if callers pass only small values, give it a range()");
  }
  if (scramble.parts == Scramble::padding) {
    if (judgement.diverges()) return blame_padding(values, judgement.difference());
    return judge_.refuse(
        Verdict::inconclusive,
        "the original uses padding in the port's struct: declare the field that is there");
  }
  if (judgement.diverges() && judgement.difference().kind == Difference::Kind::memory &&
      world_.undeclared->contains(judgement.difference().memory.begin)) {
    Difference difference = judgement.difference();
    difference.name += " (a global that is not declared, with garbage in it)";
    return judge_.conclude(values, std::move(difference));
  }
  const emu::Trace& trace = original_.trace(values, step_limit).trace;
  return judge_.refuse(Verdict::inconclusive,
                       explain_undeclared_read(world_, trace, [&](AddressRange only) {
                         return differs_under(values, {Scramble::globals, scramble.seed, only});
                       }));
}

Judgement Examiner::examine(const Case& values, bool differed) {
  const Scramble usual = world_.scramble();
  Judgement judgement = examine_pristine(values);
  if (judgement.agrees() && world_.has_unchosen()) {
    for (const Scramble& scramble : {usual, Scramble{Scramble::all, 1}, Scramble{Scramble::all, 2},
                                     Scramble{Scramble::all, 4}}) {
      if (scramble.parts == 0 || !differs_under(values, scramble)) continue;
      judgement = blame_unchosen(values, scramble);
      // Whatever runs the case again, to shrink or to explain it, must see the same.
      if (judgement.diverges()) world_.forced_scramble = scramble;
      break;
    }
  }
  // While its edges are new, a case is examined again, and so diverges again.
  const bool diverges_again = judgement.diverges() && differed;
  if (!judgement.agrees() && !judgement.covers_more && !diverges_again) return judgement;
  judgement.covers_more = false;
  for (const Scramble& scramble : {usual, Scramble{}}) {
    if (scramble.parts != 0 && !(judgement.agrees() && world_.has_unchosen())) continue;
    const Forced forced(world_, scramble);
    world_.load(values);
    original_.run_with(EmulatedSide::usual_garbage, judge_.spare_);
    judgement.covers_more |= judge_.spare_.took_new_edge;
    original_.machine().edges.accept();
  }
  return judgement;
}

std::vector<std::string> Examiner::objections() {
  std::vector<std::string> objections = overruns_.objections();
  if (std::string why = has_examined_ ? signatures_.omitted_result(has_effects_) : ""; !why.empty())
    objections.push_back(std::move(why));
  return objections;
}

}  // namespace doppel
