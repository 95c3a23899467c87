#include "harness/fuzz/campaign.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <list>

#include "emu/support/format.hpp"
#include "harness/fuzz/corpus.hpp"
#include "harness/fuzz/worker_process.hpp"
#include "harness/store/case_file.hpp"
#include "harness/support/children.hpp"
#include "harness/support/random.hpp"

namespace doppel {
namespace {

// In seconds.
constexpr double shortest_turn = 0.05;
constexpr double longest_turn = 2;
constexpr double overtime_for_loading = 10;

/// How many times more time a routine gets while its turns find new seeds.
constexpr double gain_weight = 4;
constexpr std::uint32_t accident_limit = 3;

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

ChildResult in_child(const std::function<std::string()>& task) {
  ChildResult result;
  run_in_children(
      1, 1, [&](std::size_t) { return task(); },
      [&](std::size_t, const ChildResult& ending) { result = ending; });
  return result;
}

std::uint64_t count_of(const WorkerState& state, Verdict verdict) {
  return state.verdicts[static_cast<std::size_t>(verdict)];
}

std::uint64_t compared(const WorkerState& state) {
  return count_of(state, Verdict::agree) + count_of(state, Verdict::diverge);
}

class Campaign {
 public:
  Campaign(const std::vector<const Routine*>& routines, const Settings& settings,
           const FuzzOptions& options, const FuzzObserver& observer)
      : settings_(settings), options_(options), observer_(observer), random_(options.seed) {
    entrants_.reserve(routines.size());
    for (const Routine* routine : routines) enter(*routine);
    // Two rounds at least, so that the second can favour those that gain.
    const auto count = static_cast<double>(std::ranges::count(entrants_, false, &Entrant::retired));
    turn_seconds_ = std::clamp(options.seconds * options.jobs / (2 * std::max(count, 1.0)),
                               shortest_turn, longest_turn);
  }

  std::vector<FuzzResult> run() {
    const InterruptScope scope;
    for (start_turns(); !turns_.empty(); start_turns()) {
      std::vector<pollfd> pipes;
      for (const Turn& turn : turns_) pipes.push_back({turn.worker.pipe(), POLLIN, 0});
      ::poll(pipes.data(), pipes.size(), 20);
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
    const Routine* routine;
    FuzzResult result;
    std::shared_ptr<CauseCounts> causes = make_shared_with_children<CauseCounts>();
    std::set<std::string> files;  ///< Of its findings.
    std::string error, doubt;
    double charged = 0;  ///< Its time so far, less the discount for turns that gained.
    std::uint32_t turns = 0;
    std::uint32_t accidents = 0;
    bool retired = false;
  };
  struct Turn {
    Turn(Entrant& owner, double now, const WorkerTask& task)
        : entrant(owner), worker(task), start(now), last_activity(now) {}

    Entrant& entrant;
    WorkerProcess worker;
    double start;
    std::optional<double> ready;
    double last_activity;
    std::uint64_t cases_seen = 0;
  };

  [[nodiscard]] double now() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  void enter(const Routine& routine) {
    Entrant& entrant = entrants_.emplace_back(&routine);
    const Original& original = Suite::instance().original_of(routine);
    entrant.result.name = routine.name;
    entrant.result.provenance = name_of(original.provenance);
    if ((settings_.use_recording || settings_.path_of(original).empty()) &&
        std::filesystem::exists(Recording::path_in(settings_.corpus_of(routine)))) {
      entrant.retired = true;
      entrant.result.fuzzed = false;
      entrant.result.provenance = name_of(Provenance::recording);
      entrant.doubt =
          fmt::format("a recording cannot answer new cases; pass --exe {}=PATH", original.name);
    }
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
                          WorkerTask{*next->routine, settings_, random_.next(),
                                     options_.findings_a_cause, next->turns++ == 0, *next->causes});
    }
  }

  /// True once the turn is over.
  bool attend(Turn& turn) {
    for (const WorkerMessage& message : turn.worker.receive()) take(turn.entrant, message);
    if (turn.worker.has_ended()) {
      settle(turn);
      return true;
    }
    WorkerState& state = turn.worker.state();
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

    std::uint64_t cases = 0;
    for (const std::atomic<std::uint64_t>& count : state.verdicts) cases += count;
    // A long gap between visits means that this process too was stopped or busy.
    if (std::exchange(turn.cases_seen, cases) != cases || time - last_visit_ > 1)
      turn.last_activity = time;
    if (time - turn.last_activity > seconds_for_a_case) turn.worker.kill();
    return false;
  }

  void take(Entrant& entrant, const WorkerMessage& message) {
    switch (message.kind) {
      case WorkerMessage::Kind::finding:
        if (entrant.files.insert(message.detail).second)
          announce(entrant, {message.text, message.detail});
        break;
      case WorkerMessage::Kind::unsaved_finding:
        announce(entrant, {message.text, "", message.detail});
        break;
      case WorkerMessage::Kind::excused:
        entrant.result.excused[message.text] += std::stoull(message.detail);
        break;
      case WorkerMessage::Kind::doubt: entrant.doubt = message.text; break;
      case WorkerMessage::Kind::error:
        entrant.error = message.text;
        entrant.retired = true;
        break;
    }
  }

  void announce(Entrant& entrant, const Finding& finding) const {
    entrant.result.findings.push_back(finding);
    if (observer_.found) observer_.found(entrant.result.name, finding);
  }

  void settle(Turn& turn) {
    const WorkerState& state = turn.worker.state();
    FuzzResult& result = turn.entrant.result;
    const double seconds = now() - turn.start;
    result.seconds += seconds;
    result.cases += compared(state);
    result.diverged += count_of(state, Verdict::diverge);
    result.out_of_domain += count_of(state, Verdict::out_of_domain);
    result.inconclusive += count_of(state, Verdict::inconclusive);
    result.new_seeds += state.new_seeds;
    const auto covered = [](const CoverageCounts& counts) {
      return std::pair(counts.instructions_covered + counts.directions_covered,
                       counts.instructions);
    };
    if (covered(state.coverage) > covered(result.coverage)) result.coverage = state.coverage;
    turn.entrant.charged += seconds / (state.new_seeds > 0 ? gain_weight : 1) - turn_seconds_;
    if (const std::string accident = turn.worker.accident(); !accident.empty()) {
      investigate(turn.entrant, state, accident);
    }
  }

  /// A dead worker's last case is a finding only if it also fails in a new process.
  void investigate(Entrant& entrant, const WorkerState& state, const std::string& accident) {
    if (++entrant.accidents >= accident_limit) entrant.retired = true;
    const auto with_case = [&](const std::function<std::string(Session&, const Case&)>& task) {
      return in_child([&] {
        std::signal(SIGINT, SIG_IGN);
        ::alarm(seconds_for_a_case);
        Session session(*entrant.routine, settings_);
        Case values;
        session.schema().decode({state.input.data(), state.input_size}, values);
        return task(session, values);
      });
    };
    const auto fails_again = [&] {
      const ChildResult again = with_case([](Session& session, const Case& values) {
        return std::string(name_of(session.run(values)));
      });
      return again.ending == ChildResult::Ending::died || again.text == name_of(Verdict::diverge);
    };
    if (!state.has_run_a_case || !fails_again()) {
      entrant.doubt = fmt::format(
          "a worker {}, but not through its last case alone; unless it was killed from outside, "
          "run "
          "the port under ASan",
          accident);
      return;
    }
    const std::string what = "the port's process " + accident;
    const ChildResult saved = with_case([&](Session& session, const Case& values) {
      const CorpusFolders corpus(settings_.corpus_of(*entrant.routine));
      return save_case(session.schema(), values, corpus.findings, what).string();
    });
    ++entrant.result.cases;
    ++entrant.result.diverged;
    const bool is_saved = saved.ending == ChildResult::Ending::returned;
    take(entrant, is_saved ? WorkerMessage{WorkerMessage::Kind::finding, what, saved.text}
                           : WorkerMessage{WorkerMessage::Kind::error, saved.text});
  }

  void report_progress() {
    FuzzProgress progress{last_visit_ = now()};
    for (const Entrant& entrant : entrants_) {
      progress.cases += entrant.result.cases;
      progress.new_seeds += entrant.result.new_seeds;
      progress.findings += entrant.result.findings.size();
    }
    for (const Turn& turn : turns_) {
      progress.cases += compared(turn.worker.state());
      progress.new_seeds += turn.worker.state().new_seeds;
      progress.running.push_back(turn.entrant.result.name);
    }
    if (observer_.progress) observer_.progress(progress);
  }

  static FuzzResult conclude(Entrant& entrant) {
    FuzzResult& result = entrant.result;
    if (entrant.doubt.empty() && result.cases == 0) {
      entrant.doubt = "no case was compared";
    } else if (entrant.doubt.empty() && result.cases * 100 < (result.cases + result.out_of_domain) *
                                                                 least_percent_compared) {
      entrant.doubt = "nearly all cases were out of domain; narrow the inputs' domains";
    }
    result.message = entrant.error.empty() ? entrant.doubt : entrant.error;
    result.status = entrant.doubt.empty() ? Status::pass : Status::inconclusive;
    if (!entrant.error.empty()) result.status = Status::error;
    if (result.diverged > 0) result.status = Status::diverge;
    return std::move(result);
  }

  const Settings& settings_;
  const FuzzOptions& options_;
  const FuzzObserver& observer_;
  Random random_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double turn_seconds_;
  double last_visit_ = 0;
  std::vector<Entrant> entrants_;
  std::list<Turn> turns_;
};

}  // namespace

std::vector<FuzzResult> fuzz(const std::vector<const Routine*>& routines, const Settings& settings,
                             const FuzzOptions& options, const FuzzObserver& observer) {
  return Campaign(routines, settings, options, observer).run();
}

Status status_of(const std::vector<FuzzResult>& results) {
  std::optional<Status> status;
  for (const FuzzResult& result : results) {
    if (result.fuzzed) status = worse(status.value_or(Status::pass), result.status);
  }
  return status.value_or(Status::inconclusive);
}

}  // namespace doppel
