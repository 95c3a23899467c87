#include "harness/fuzz/worker.hpp"

#include <algorithm>
#include <csignal>
#include <nlohmann/json.hpp>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "harness/fuzz/corpus.hpp"
#include "harness/fuzz/features.hpp"
#include "harness/fuzz/libfuzzer.hpp"
#include "harness/fuzz/target.hpp"
#include "harness/judge/pass_rule.hpp"
#include "harness/model/result_json.hpp"
#include "harness/store/case_file.hpp"

namespace doppel {
namespace fs = std::filesystem;
namespace {

class Worker final : public FuzzTarget {
 public:
  Worker(Pair& pair, const WorkerTask& task, WorkerState& state, const Parent& parent)
      : FuzzTarget(pair, task.seed),
        task_(task),
        state_(state),
        parent_(parent),
        corpus_(task.subject.corpus),
        tally_(pair) {
    may_run_unseen_ = true;
  }

  void resume() {
    for (const fs::path& path : saved_cases(corpus_.root)) {
      if (!task_.replays_findings && is_inside(path, corpus_.findings)) continue;
      const std::optional<Case> values = load_unless_removed(pair_.world, path);
      if (!values) continue;
      before_run(pair_.schema.encode(*values));
      const Measured measured = measure(pair_, *values);
      count(*values, measured.judgement, &path);
      if (measured.judgement.diverges()) {
        count_cause(causes_of(*measured.judgement.mismatch));
        parent_.send(Finding{what_differs(measured.judgement), path.string()}.encode());
      }
      if (measured.adds_to(known_)) propose(*values);
    }
    propose(pair_.world.initial_case());
  }

 private:
  using Causes = std::vector<std::atomic<std::uint32_t>*>;

  void before_run(std::span<const std::uint8_t> input) override {
    if (state_.stop.load(std::memory_order_relaxed)) [[unlikely]] {
      parent_.finish(json_text(tally_.close()));
    }
    state_.started.store(++started_, std::memory_order_relaxed);
    state_.input_size = std::min(input.size(), state_.input.size());
    std::copy_n(input.begin(), state_.input_size, state_.input.begin());
  }

  void after_run(const Case& values, const Judgement& judgement) override {
    count(values, judgement);
    if (!has_proposals()) state_.ready.store(true, std::memory_order_relaxed);
    if (judgement.diverges()) [[unlikely]] {
      keep_finding(values, judgement);
    } else if (judgement.covers_more) [[unlikely]] {
      kept(values);
    }
  }

  [[noreturn]] void give_up(const char* message) override { parent_.finish(message, true); }

  void count(const Case& values, const Judgement& judgement, const fs::path* file = nullptr) {
    tally_.count(values, judgement, file);
    state_.compared.store(tally_.result.cases, std::memory_order_relaxed);
  }

  void kept(const Case& values) override {
    if (!measure(pair_, values).adds_to(known_)) return;
    save_case(pair_.schema, values, corpus_.seeds);
    ++state_.new_seeds;
  }

  static std::string what_differs(const Judgement& judgement) {
    const Difference& difference = judgement.difference();
    return difference.kind == Difference::Kind::port_failed ? "the port " + difference.port
                                                            : difference.name + " differs";
  }

  /// A cause is a fault together with an edge of either side that led to it. So a common fault
  /// cannot crowd out a rare one on another path, and there are finitely many.
  Causes causes_of(const Mismatch& mismatch) {
    // A failure's message can hold an input, but the place of the failure cannot.
    const std::vector<std::uintptr_t>& stack = mismatch.port.port_stack;
    const bool failed = mismatch.difference.kind == Difference::Kind::port_failed;
    const std::uint64_t fault =
        failed ? (stack.empty() ? 0 : stack.front()) : hash_of(mismatch.difference.fault());
    const auto count_for = [&](std::uint64_t edge) {
      return &task_.causes[mix(mix(fault) + edge) % task_.causes.size()];
    };
    Causes causes{count_for(1)};
    for (const Feature& feature : counted_features(pair_))
      causes.push_back(count_for(feature.edge));
    return causes;
  }

  static void count_cause(const Causes& causes) {
    for (std::atomic<std::uint32_t>* kept : causes) ++*kept;
  }

  void keep_finding(const Case& values, const Judgement& judgement) {
    const Causes causes = causes_of(*judgement.mismatch);
    if (std::ranges::all_of(causes, [&](auto* kept) { return *kept >= task_.findings_a_cause; }))
      return;
    const Schema& schema = pair_.schema;
    const fs::path path = corpus_.findings / case_file_name(schema, values);
    if (!announced_.insert(path).second) return;
    const std::string what = what_differs(judgement);
    try {
      if (!fs::exists(path)) {
        save_case(schema, values, corpus_.findings, printable(what));
        count_cause(causes);
      }
    } catch (const std::exception&) {
      parent_.send(Finding{what, "", format_case(schema, values)}.encode());
      throw;
    }
    parent_.send(Finding{what, path.string()}.encode());
  }

  const WorkerTask& task_;
  WorkerState& state_;
  const Parent& parent_;
  CorpusFolders corpus_;
  Tally tally_;
  std::uint64_t started_ = 0;
  std::set<Feature> known_;  ///< Of the saved cases.
  std::set<fs::path> announced_;
};

}  // namespace

void run_worker(const WorkerTask& task, WorkerState& state, const Parent& parent) {
  // The parent answers Ctrl-C for all.
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_IGN);
  silence_output();

  Pair pair(task.subject);
  Worker worker(pair, task, state, parent);
  worker.resume();
  run_libfuzzer(FuzzTarget::longest_input(pair.schema), task.seed, FuzzTarget::test_one_input);
}

}  // namespace doppel
