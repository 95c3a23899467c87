#include "harness/fuzz/campaign.hpp"

#include <unistd.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <list>

#include "emu/support/format.hpp"
#include "harness/fuzz/corpus.hpp"
#include "harness/judge/pass_rule.hpp"
#include "harness/model/result_json.hpp"
#include "harness/store/case_file.hpp"
#include "harness/support/children.hpp"
#include "harness/support/progress.hpp"
#include "harness/support/random.hpp"

namespace doppel {
namespace {

// In seconds.
constexpr double shortest_turn = 0.05;
constexpr double longest_turn = 2;
constexpr double overtime_for_loading = 10;

/// How many times more time a routine gets while its turns find new seeds.
constexpr double gain_weight = 4;
constexpr std::uint32_t most_deaths = 3;

volatile std::sig_atomic_t interrupted = 0;

/// The first SIGINT or SIGTERM asks for an orderly end; a second one ends the process.
class InterruptScope {
 public:
  InterruptScope() {
    interrupted = 0;
    struct sigaction action{};
    action.sa_handler = [](int) { interrupted = 1; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    ::sigaction(SIGINT, &action, &old_interrupt_);
    ::sigaction(SIGTERM, &action, &old_termination_);
  }
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope() {
    ::sigaction(SIGINT, &old_interrupt_, nullptr);
    ::sigaction(SIGTERM, &old_termination_, nullptr);
  }

 private:
  struct sigaction old_interrupt_{}, old_termination_{};
};

/// Adds what one turn found to its routine's total.
void add_turn(Result& total, const Result& turn) {
  total.diverged += turn.diverged;
  total.out_of_domain += turn.out_of_domain;
  total.inconclusive += turn.inconclusive;
  for (const auto& [reason, count] : turn.excused) total.excused[reason] += count;
  if (!turn.out_of_domain_reason.empty()) total.out_of_domain_reason = turn.out_of_domain_reason;
  if (total.message.empty()) total.message = turn.message;
  total.notes = turn.notes;
  // Each turn starts by replaying the corpus, so the one that covered most covered all.
  const auto covered = [](const CoverageCounts& counts) {
    return std::pair(counts.instructions_covered + counts.directions_covered, counts.instructions);
  };
  if (covered(turn.coverage) > covered(total.coverage)) total.coverage = turn.coverage;
}

class Campaign {
 public:
  Campaign(const std::vector<Subject>& subjects, const FuzzOptions& options,
           const FuzzObserver& observer)
      : options_(options), observer_(observer), random_(options.seed) {
    entrants_.reserve(subjects.size());
    for (const Subject& subject : subjects) enter(subject);
    // Two rounds at least, so that the second can favour those that gain.
    const auto count = static_cast<double>(std::ranges::count(entrants_, false, &Entrant::retired));
    turn_seconds_ = std::clamp(options.seconds * options.jobs / (2 * std::max(count, 1.0)),
                               shortest_turn, longest_turn);
  }

  std::vector<FuzzResult> run() {
    const InterruptScope scope;
    for (start_turns(); !turns_.empty(); start_turns()) {
      std::vector<const Child*> workers;
      for (const Turn& turn : turns_) workers.push_back(&turn.worker);
      Child::wait_for_any(workers, 20);
      turns_.remove_if([this](Turn& turn) { return attend(turn); });
      report_progress();
    }
    std::vector<FuzzResult> results;
    results.reserve(entrants_.size());
    for (Entrant& entrant : entrants_) results.push_back(conclude(entrant));
    return results;
  }

 private:
  struct Entrant {
    const Subject* subject;
    FuzzResult result;
    std::shared_ptr<CauseCounts> causes = make_shared_with_children<CauseCounts>();
    std::set<std::string> files;  ///< Of its findings.
    std::string error;
    double charged = 0;  ///< Its time so far, less the discount for turns that gained.
    std::uint32_t turns = 0;
    std::uint32_t deaths = 0;
    bool retired = false;
  };
  struct Turn {
    Turn(Entrant& owner, double now, const WorkerTask& task)
        : entrant(owner),
          worker([&](const Parent& parent) -> std::string { run_worker(task, *state, parent); }),
          start(now),
          last_activity(now) {}

    Entrant& entrant;
    std::shared_ptr<WorkerState> state = make_shared_with_children<WorkerState>();
    Child worker;
    double start;
    std::optional<double> ready;
    double last_activity;
    std::uint64_t cases_seen = 0;
  };

  [[nodiscard]] double now() const { return stopwatch_.seconds(); }

  void enter(const Subject& subject) {
    Entrant& entrant = entrants_.emplace_back(&subject);
    entrant.result.name = subject.routine.name;
    entrant.result.provenance = name_of(subject.provenance());
    if (subject.image) return;
    entrant.retired = true;
    entrant.result.fuzzed = false;
    entrant.result.object(fmt::format("a recording cannot answer new cases; pass --exe {}=PATH",
                                      subject.original.name));
  }

  void start_turns() {
    while (interrupted == 0 && turns_.size() < options_.jobs) {
      Entrant* next = nullptr;
      for (Entrant& entrant : entrants_) {
        // Every routine gets one turn, even if the time is up.
        if (entrant.retired || (entrant.turns > 0 && now() + shortest_turn > options_.seconds))
          continue;
        if (next == nullptr || entrant.charged < next->charged) next = &entrant;
      }
      if (next == nullptr) return;
      next->charged += turn_seconds_;
      turns_.emplace_back(*next, now(),
                          WorkerTask{*next->subject, random_.next(), options_.findings_a_cause,
                                     next->turns++ == 0, *next->causes});
    }
  }

  /// True once the turn is over.
  bool attend(Turn& turn) {
    for (const std::string& message : turn.worker.receive())
      announce(turn.entrant, Finding::decode(message));
    if (turn.worker.result()) {
      settle(turn);
      return true;
    }
    WorkerState& state = *turn.state;
    const double time = now();
    if (!turn.ready && state.ready) turn.ready = time;
    bool is_over = interrupted != 0 || turn.entrant.retired;
    if (turn.ready) {
      // A routine with a large corpus gets longer turns, so that loading it stays a small part.
      const bool all_have_run = std::ranges::all_of(
          entrants_, [](const Entrant& each) { return each.turns > 0 || each.retired; });
      const double length =
          std::max(turn_seconds_, all_have_run ? 5 * (*turn.ready - turn.start) : 0);
      is_over |= time > std::max(*turn.ready + shortest_turn,
                                 std::min(turn.start + length, options_.seconds));
    }
    is_over |= time > std::max(turn.start, options_.seconds) + overtime_for_loading;
    if (is_over) state.stop = true;

    const std::uint64_t cases = state.started;
    // A long gap between visits means that this process too was stopped or busy.
    if (std::exchange(turn.cases_seen, cases) != cases || time - last_visit_ > 1)
      turn.last_activity = time;
    if (time - turn.last_activity > seconds_for_a_case) turn.worker.kill();
    return false;
  }

  void announce(Entrant& entrant, const Finding& finding) const {
    if (!finding.file.empty() && !entrant.files.insert(finding.file).second) return;
    entrant.result.findings.push_back(finding);
    if (observer_.found) observer_.found(entrant.result.name, finding);
  }

  static void retire(Entrant& entrant, const std::string& error) {
    entrant.error = error;
    entrant.retired = true;
  }

  void settle(Turn& turn) {
    const WorkerState& state = *turn.state;
    Entrant& entrant = turn.entrant;
    const double seconds = now() - turn.start;
    entrant.result.seconds += seconds;
    entrant.result.cases += state.compared;
    entrant.result.new_seeds += state.new_seeds;
    entrant.charged += seconds / (state.new_seeds > 0 ? gain_weight : 1) - turn_seconds_;

    const ChildResult& ending = *turn.worker.result();
    if (ending.ending == ChildResult::Ending::returned) {
      add_turn(entrant.result, nlohmann::json::parse(ending.text).get<Result>());
    } else if (ending.ending == ChildResult::Ending::threw) {
      retire(entrant, ending.text);
    } else {
      investigate(entrant, state, ending);
    }
  }

  /// A dead worker's last case is a finding only if the port was running, and also fails on it in
  /// a new process.
  void investigate(Entrant& entrant, const WorkerState& state, const ChildResult& death) {
    if (++entrant.deaths >= most_deaths) entrant.retired = true;
    const auto with_case = [&](const std::function<std::string(Pair&, const Case&)>& task) {
      return run_in_child([&] {
        std::signal(SIGINT, SIG_IGN);
        ::alarm(seconds_for_a_case);
        Pair pair(*entrant.subject);
        Case values;
        pair.schema.decode({state.input.data(), state.input_size}, values);
        return task(pair, values);
      });
    };
    const auto fails_again = [&] {
      const ChildResult again = with_case([](Pair& pair, const Case& values) {
        return std::string(name_of(pair.judge(values).verdict));
      });
      return again.ending == ChildResult::Ending::died_in_port ||
             again.text == name_of(Verdict::diverge);
    };
    if (death.ending != ChildResult::Ending::died_in_port || !fails_again()) {
      entrant.error = fmt::format(
          "a worker {}, but not through its last case alone; unless it was killed "
          "from outside, run the port under ASan",
          death.text);
      return;
    }
    const std::string what = "the port's process " + death.text;
    const ChildResult saved = with_case([&](Pair& pair, const Case& values) {
      return save_case(pair.schema, values, CorpusFolders(pair.subject.corpus).findings, what)
          .string();
    });
    ++entrant.result.cases;
    ++entrant.result.diverged;
    if (saved.ending != ChildResult::Ending::returned) return retire(entrant, saved.text);
    announce(entrant, {what, saved.text});
  }

  void report_progress() {
    FuzzProgress progress{last_visit_ = now()};
    for (const Entrant& entrant : entrants_) {
      progress.cases += entrant.result.cases;
      progress.new_seeds += entrant.result.new_seeds;
      progress.findings += entrant.result.findings.size();
    }
    for (const Turn& turn : turns_) {
      progress.cases += turn.state->compared;
      progress.new_seeds += turn.state->new_seeds;
      progress.running.push_back(turn.entrant.result.name);
    }
    if (observer_.progress) observer_.progress(progress);
  }

  static FuzzResult conclude(Entrant& entrant) {
    FuzzResult& result = entrant.result;
    // A worker that died has reported its findings, but not its counts.
    result.diverged = std::max<std::uint64_t>(result.diverged, result.findings.size());
    decide(result, Aim::search, entrant.subject->routine.coverage_floor);
    if (!entrant.error.empty()) {
      result.message = entrant.error;
      result.status = worse(result.status, Status::error);
    }
    return std::move(result);
  }
  const FuzzOptions& options_;
  const FuzzObserver& observer_;
  Random random_;
  Stopwatch stopwatch_;
  double turn_seconds_;
  double last_visit_ = 0;
  std::vector<Entrant> entrants_;
  std::list<Turn> turns_;
};

}  // namespace

std::vector<FuzzResult> fuzz(const std::vector<Subject>& subjects, const FuzzOptions& options,
                             const FuzzObserver& observer) {
  return Campaign(subjects, options, observer).run();
}

Status status_of(const std::vector<FuzzResult>& results) {
  std::optional<Status> status;
  for (const FuzzResult& result : results) {
    if (result.fuzzed) status = worse(status.value_or(Status::pass), result.status);
  }
  return status.value_or(Status::inconclusive);
}

}  // namespace doppel
