#include "harness/drive/mutation.hpp"

#include <algorithm>
#include <array>
#include <chrono>

#include "emu/support/format.hpp"
#include "harness/drive/case_tape.hpp"
#include "harness/explain/divergence.hpp"
#include "harness/search/generator.hpp"
#include "harness/search/shrink.hpp"
#include "harness/search/steering.hpp"
#include "harness/store/case_file.hpp"
#include "harness/store/equivalents.hpp"
#include "harness/support/progress.hpp"

namespace doppel {
namespace {

using Fate = Trial::Fate;

/// A mutant gets no more cases after this many, or this many blocks, that did not finish.
constexpr std::size_t failure_limit = 300;
constexpr std::int64_t wasted_block_limit = 3'000'000;

/// The search has found a mistake in the port. The message is the command that replays it.
struct PortDiverges : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The cases on which `check` saw the unchanged original agree with the port.
struct Baseline {
  std::vector<Case> saved;    ///< Check is inconclusive if one of these is out of domain.
  std::vector<Case> notable;  ///< Those that took a new edge.
  CaseTape all;
  std::int64_t longest = 0;
  emu::ControlFlow flow;
  std::vector<Trial> trials;
};

Baseline take_baseline(Pair& pair, CheckOptions options, MutationResult& result) {
  Baseline baseline;
  options.observe = [&](const Case& values, const Judgement& judgement) {
    if (!judgement.agrees()) return;
    baseline.all.add(values);
    baseline.longest = std::max(baseline.longest, judgement.cost);
    if (judgement.covers_more) baseline.notable.push_back(values);
  };
  const Result checked = check(pair, options);
  result.status = checked.status;
  if (checked.status != Status::pass) {
    result.problems.push_back(fmt::format("mutants say nothing until the routine passes; see {}",
                                          pair.subject.command_line("check")));
    return baseline;
  }
  for (const auto& path : saved_cases(pair.subject.corpus)) {
    if (path.extension() != ".case") continue;
    Case values = load_case(pair.world, path).values;
    if (pair.judge(values).agrees()) baseline.saved.push_back(std::move(values));
  }
  Coverage coverage = pair.coverage();
  for (const auto& [address, instruction] : coverage.flow.instructions) {
    if (coverage.excluded.contains(address)) continue;
    for (emu::Mutant& mutant : emu::mutants_of(*pair.subject.image, instruction)) {
      baseline.trials.push_back({.mutant = std::move(mutant), .instruction = instruction.text});
    }
  }
  baseline.flow = std::move(coverage.flow);
  return baseline;
}

class Tester {
 public:
  Tester(Pair& pair, const Baseline& baseline, const MutationOptions& options)
      : pair_(pair),
        baseline_(baseline),
        options_(options),
        generator_(pair, options.check.seed + 1),
        steering_(pair, generator_.random) {}

  /// `share` divides the work.
  void test(Trial& trial, std::uint64_t share) {
    trial_ = &trial;
    apply();
    replay(share);
    if (trial.fate == Fate::survived) search(options_.search / share);
    if (trial.fate == Fate::missed) keep_witness();
  }

 private:
  void apply() { pair_.emulated().mutate(trial_->mutant.address, trial_->mutant.bytes); }

  static std::string what_happened(const Judgement& judgement) {
    return judgement.diverges() ? fmt::format("it changes {}", judgement.difference().name)
                                : judgement.reason;
  }

  /// Earlier killers go first. After a lesser sign it goes on a little, in search of a divergence.
  void replay(std::uint64_t share) {
    std::size_t failures = 0;
    std::int64_t wasted = 0;
    bool is_saved = false;
    bool gave_up = false;
    const auto visit = [&](const Case& values) {
      const Judgement judgement = pair_.judge(values);
      if (judgement.agrees()) return true;
      if (judgement.diverges()) {
        trial_->fate = Fate::diverged;
        trial_->reason.clear();
        witness_ = values;
        return false;
      }
      const bool decides = judgement.verdict == Verdict::inconclusive || is_saved;
      if (trial_->fate == Fate::survived || (decides && trial_->fate == Fate::missed)) {
        trial_->fate = decides ? Fate::inconclusive : Fate::missed;
        trial_->reason = what_happened(judgement);
        witness_ = values;
      }
      wasted += judgement.cost;
      // A killed mutant has only its kind of death left to settle.
      const std::uint32_t haste = trial_->fate == Fate::inconclusive ? 15 : 1;
      gave_up = ++failures * haste >= failure_limit || wasted * haste >= wasted_block_limit;
      return !gave_up;
    };
    const auto visit_all = [&](const std::vector<Case>& cases, bool saved) {
      is_saved = saved;
      const bool goes_on = std::ranges::all_of(cases, visit);
      is_saved = false;
      return goes_on;
    };
    if (visit_all(baseline_.saved, true) && visit_all(killers_, false) &&
        visit_all(baseline_.notable, false)) {
      std::size_t left = baseline_.all.size() / share + 1;
      baseline_.all.play([&](const Case& values) {
        if (trial_->fate == Fate::inconclusive) left = std::min<std::size_t>(left, 500);
        return visit(values) && --left > 0;
      });
      if (trial_->fate == Fate::diverged) killers_.push_back(witness_);
    }
    if (trial_->fate != Fate::missed) return;
    // Cases that were not run may cover the rest, unless none gets past the mutant itself.
    const Coverage coverage = pair_.coverage();
    if (!coverage.counts().reach(pair_.subject.routine.coverage_floor) &&
        (!gave_up || coverage.missed.contains(trial_->mutant.address))) {
      trial_->fate = Fate::inconclusive;
      trial_->reason += ", and so loses coverage";
    }
  }

  /// Whether the case agrees unchanged, and does not with the mutant. It leaves the mutant on.
  bool tells_apart(const Case& values) {
    const Judgement mutated = pair_.judge(values);
    if (mutated.passes()) return false;
    std::string reason = what_happened(mutated);
    pair_.emulated().mutate({}, {});
    const Verdict unchanged = pair_.judge(values).verdict;
    if (unchanged == Verdict::diverge) throw PortDiverges(shrink_and_explain(pair_, values).replay);
    apply();
    if (unchanged != Verdict::agree) return false;
    trial_->reason = std::move(reason);
    return true;
  }

  /// The first branch at or after the mutant.
  [[nodiscard]] std::set<Address> next_branch() const {
    const auto found = baseline_.flow.directions.lower_bound(trial_->mutant.address);
    if (found == baseline_.flow.directions.end()) return {};
    return {found->first};
  }

  void search(std::uint64_t cases) {
    const auto found = [&](const Case& values) {
      if (!tells_apart(values)) return false;
      witness_ = values;
      trial_->fate = Fate::missed;
      return true;
    };
    if (std::ranges::any_of(new_seeds_, found)) return;
    // Cases are made on the unchanged code, so that those outside its domain cost no switch.
    pair_.emulated().mutate({}, {});
    const std::set<Address> wanted = next_branch();
    const std::uint64_t effort_limit = steering_.effort() + 50 * cases;
    Random& random = generator_.random;
    const std::array starts{&baseline_.notable, &baseline_.saved,
                            static_cast<const std::vector<Case>*>(&killers_)};
    Case values = pair_.world.initial_case();
    std::int64_t blocks = 500 * static_cast<std::int64_t>(cases);
    CaseTape tape;
    for (std::uint64_t turn = 0; turn < cases && blocks > 0; ++turn) {
      if (turn % 16 == 0) {
        const std::vector<Case>& start = *random.pick(starts);
        if (start.empty() || random.one_in(8)) {
          generator_.fresh(values);
        } else {
          values = random.pick(start);
        }
      }
      if (turn % 8 != 1 || steering_.effort() > effort_limit ||
          !steering_.steer(values, Steering::Aim::original, wanted)) {
        generator_.mutate(values);
      }
      const Judgement judgement = pair_.judge(values);
      blocks -= judgement.cost;
      if (judgement.diverges()) throw PortDiverges(shrink_and_explain(pair_, values).replay);
      if (judgement.agrees()) tape.add(values);
    }
    apply();
    tape.play([&](const Case& candidate) { return !found(candidate); });
  }

  /// Makes the case that shows a missed mutant a seed. One seed often serves several.
  void keep_witness() {
    auto seed = std::ranges::find_if(new_seeds_, [&](const Case& old) { return tells_apart(old); });
    if (seed == new_seeds_.end()) {
      new_seeds_.push_back(shrink(
          pair_.schema, witness_, [&](const Case& values) { return tells_apart(values); },
          std::chrono::seconds(1)));
      seed = new_seeds_.end() - 1;
      seed_files_.push_back(options_.save ? save(*seed) : "");
    }
    trial_->seed = seed_files_[static_cast<std::size_t>(seed - new_seeds_.begin())];
  }

  [[nodiscard]] std::string save(const Case& values) const {
    const std::string comment = fmt::format("Kills a mutant at {}: {}.", trial_->mutant.address,
                                            emu::name_of(trial_->mutant.kind));
    return save_case(pair_.schema, values, pair_.subject.corpus / "seeds/mutants", comment);
  }

  Pair& pair_;
  const Baseline& baseline_;
  const MutationOptions& options_;
  Generator generator_;
  Steering steering_;
  std::vector<Case> killers_, new_seeds_;
  std::vector<std::string> seed_files_;
  Trial* trial_ = nullptr;
  Case witness_;
};

void run_trials(const Subject& subject, const MutationOptions& options, MutationResult& result) {
  const std::vector<Equivalent> list = load_equivalents(subject.corpus);
  Baseline baseline;
  {
    Pair pair(subject);
    result.provenance = name_of(pair.subject.provenance());
    if (pair.subject.image == nullptr) {
      result.status = Status::inconclusive;
      result.problems.push_back(fmt::format("a recording has no code to change; give --exe {}=PATH",
                                            subject.original.name));
      return;
    }
    baseline = take_baseline(pair, options.check, result);
  }
  if (result.status != Status::pass) return;

  const Subject hurried = subject.with_small_budget(baseline.longest);
  Pair pair(hurried);
  Tester tester(pair, baseline, options);
  for (Trial& trial : baseline.trials) {
    const auto listed = std::ranges::find_if(
        list, [&](const Equivalent& entry) { return entry.names(trial.mutant); });
    tester.test(trial, listed == list.end() || options.thorough ? 1 : 20);
    if (listed != list.end() && trial.fate == Fate::survived) {
      trial.fate = Fate::equivalent;
      trial.reason = listed->reason;
    } else if (listed != list.end()) {
      result.problems.push_back(
          fmt::format("{}: a case shows that \"{}\" at {} does change behaviour; remove the line",
                      listed->place, trial.mutant.text, listed->address));
    }
    if (trial.fate == Fate::survived || (trial.fate == Fate::missed && trial.seed.empty())) {
      result.status = Status::inconclusive;
    }
  }
  result.trials = std::move(baseline.trials);
  for (const Equivalent& entry : list) {
    if (std::ranges::none_of(result.trials,
                             [&](const Trial& trial) { return entry.names(trial.mutant); })) {
      result.problems.push_back(
          fmt::format("{}: the routine has no mutant \"{}\" at {}; correct or remove the line",
                      entry.place, printable(entry.text), entry.address));
    }
  }
  if (!result.problems.empty()) result.status = Status::error;
}

}  // namespace

std::string_view name_of(Fate fate) {
  constexpr std::array names{"diverged", "inconclusive", "missed", "survived", "equivalent"};
  return names[static_cast<std::size_t>(fate)];
}

std::size_t MutationResult::count(Fate fate) const {
  return static_cast<std::size_t>(std::ranges::count(trials, fate, &Trial::fate));
}

std::string MutationResult::score() const {
  std::string text =
      fmt::format("{} of {} mutants killed ({} by a divergence, {} otherwise)", killed(),
                  trials.size(), count(Fate::diverged), count(Fate::inconclusive));
  for (const auto& [fate, words] :
       {std::pair{Fate::equivalent, "listed as equivalent"}, std::pair{Fate::missed, "missed"},
        std::pair{Fate::survived, "survived"}}) {
    if (count(fate) > 0) text += fmt::format("; {} {}", count(fate), words);
  }
  return text;
}

MutationResult mutate(const Subject& subject, const MutationOptions& options) {
  const Stopwatch stopwatch;
  MutationResult result{.name = subject.routine.name};
  try {
    run_trials(subject, options, result);
  } catch (const Error& error) {
    result.status = Status::error;
    result.problems.emplace_back(error.what());
  } catch (const PortDiverges& found) {
    result.status = Status::diverge;
    result.problems.push_back(
        fmt::format("the search found a divergence from the unchanged "
                    "original; see {}",
                    found.what()));
  }
  result.seconds = stopwatch.seconds();
  return result;
}

std::string format_mutation(const MutationResult& result) {
  std::string text = result.name;
  if (!result.provenance.empty()) text += fmt::format(" ({})", result.provenance);
  text += fmt::format(": {}, {:.1f} s\n", result.trials.empty() ? "no score" : result.score(),
                      result.seconds);
  for (const Trial& trial : result.trials) {
    if (trial.fate != Fate::missed && trial.fate != Fate::survived) continue;
    text += fmt::format("  {:<9} {} {}    (was {})\n", name_of(trial.fate), trial.mutant.address,
                        trial.mutant.text, trial.instruction);
    if (trial.fate == Fate::survived) continue;
    text += fmt::format("            {}; {}\n", trial.reason,
                        trial.seed.empty() ? "no seed was saved" : "killed now by " + trial.seed);
  }
  if (result.count(Fate::survived) > 0) {
    text +=
        "  Add a case that kills each survivor, or give the reason why none can in the "
        "routine's equivalent.txt.\n";
  }
  for (const std::string& problem : result.problems) text += fmt::format("  {}\n", problem);
  return text;
}

}  // namespace doppel
