#pragma once

#include "harness/compare/bounds.hpp"
#include "harness/compare/comparer.hpp"
#include "harness/judge/judge.hpp"

namespace doppel::diff {

/// Two emulators, which a process makes once and uses for every function.
class Bench {
 public:
  explicit Bench(const Pairing& paired);

  const Pairing& pairing;
  const emu::Arena arena;
  Signatures signatures{pairing};

 private:
  InventedSide original_, rebuilt_;

 public:
  const Both<InventedSide*> sides{&original_, &rebuilt_};
  /// For functions that have been checked for their callers' sake: if one diverges, the paired
  /// functions that ran inside it then.
  std::map<PairId, std::optional<std::set<PairId>>> findings;
};

/// What is said of one invented case.
struct Ruling {
  Verdict verdict = Verdict::agree;
  std::string reason;                      ///< For `out_of_domain` and `inconclusive`.
  std::optional<Discrepancy> discrepancy;  ///< For `diverge`, and for a doubt.
  /// For `diverge`: the callees that had to run, besides those of the plan, to confirm it.
  std::set<PairId> confirmed_by;

  [[nodiscard]] bool agrees() const { return verdict == Verdict::agree; }
  [[nodiscard]] bool diverges() const { return verdict == Verdict::diverge; }
};

/// Runs invented cases of one function on both builds, and compares them.
class PairJudge {
 public:
  PairJudge(Bench& bench, PairId function, std::uint64_t seed);

  /// Repairs the case until it can be compared, and confirms a difference with callees that really
  /// run. The case is left as it was last run. After an agreement, the sides hold that run.
  Ruling operator()(InventedCase& values);
  /// Judges the case just as it is, by the plan as it is.
  Ruling as_it_is(InventedCase& values) { return attempt(values, false); }
  /// Runs both sides, with repairs. False unless both have finished.
  bool run_both(InventedCase& values);
  const Observation& run(Build build, InventedCase& values);
  /// Compares the sides' last runs, and nothing more.
  Comparer comparer();

  Bench& bench;
  const Both<InventedSide*>& sides = bench.sides;
  InventedWorld world{bench.pairing, bench.arena};
  Plan plan;
  Random random;
  std::uint64_t effort = 0;        ///< In steps: a clock that is the same on every machine.
  std::uint32_t plan_changes = 0;  ///< Each makes earlier cases take other paths.
  /// By offset: the only values that some arguments are to have.
  std::map<std::int32_t, std::vector<std::uint32_t>> arguments_passed;
  std::set<Address> excusing_sites;  ///< Of the original: overruns there have hidden differences.

 private:
  Ruling attempt(InventedCase& values, bool may_repair);
  /// Nothing if the case has been repaired, and is to be tried again.
  std::optional<Ruling> try_once(InventedCase& values, bool may_repair);
  std::optional<Ruling> rule_on_rebuilt_failure(InventedCase& values, bool may_repair);
  std::optional<Ruling> rule_on_difference(InventedCase& values, Discrepancy discrepancy,
                                           bool may_repair);
  std::optional<Ruling> rule_on_overrun();
  [[nodiscard]] Ruling rule_on_loose_globals(Ruling ruling) const;
  bool repair(Build build, const Repair& repair);
  bool is_guarded_in_original(std::uint64_t sources);
  Ruling confirm(InventedCase& values, Ruling ruling, int depth);
  [[nodiscard]] std::vector<PairId> stubs_called() const;
  [[nodiscard]] std::uint64_t own_path() const;

  bool finishes_with_more_steps(InventedCase& values);

  ResultType result_type_;
  std::uint32_t long_runs_left_ = 2;
  bool has_finished_ = false, has_register_doubt_ = false;
  std::uint64_t confirmation_limit_ = 0;
  std::map<std::string, std::uint32_t> unconfirmed_;  ///< By fault.
};

}  // namespace doppel::diff
