#include "harness/fuzz/worker.hpp"

#include <fmt/ranges.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "harness/drive/check.hpp"
#include "harness/fuzz/corpus.hpp"
#include "harness/fuzz/features.hpp"
#include "harness/fuzz/target.hpp"
#include "harness/store/case_file.hpp"

extern "C" int LLVMFuzzerRunDriver(int* count, char*** arguments,
                                   int (*test)(const std::uint8_t*, std::size_t));

namespace doppel {
namespace fs = std::filesystem;
namespace {

using Kind = WorkerMessage::Kind;

void send(int pipe, const WorkerMessage& message) {
  if (!write_all(pipe, message.encode())) ::_exit(1);
}

[[noreturn]] void end(WorkerState& state, int pipe, const char* error = nullptr) {
  if (error != nullptr) send(pipe, {Kind::error, error});
  state.ended_as_planned = true;
  ::_exit(0);
}

class Worker final : public FuzzTarget {
 public:
  Worker(Session& session, const WorkerTask& task, WorkerState& state, int pipe)
      : FuzzTarget(session, task.seed),
        task_(task),
        state_(state),
        pipe_(pipe),
        corpus_(task.settings.corpus_of(task.routine)) {
    may_run_unseen_ = true;
  }

  void resume() {
    for (const fs::path& path : saved_cases(corpus_.root)) {
      if (!task_.replays_findings && is_inside(path, corpus_.findings)) continue;
      const std::optional<Case> values = load_unless_removed(session_, path);
      if (!values) continue;
      before_run(session_.schema().encode(*values));
      const Measured measured = measure(session_, *values);
      count(*values, measured.verdict);
      if (measured.verdict == Verdict::diverge) {
        count_cause(causes_of_last_run());
        send(pipe_, {Kind::finding, what_differs(), path.string()});
      }
      if (measured.adds_to(known_)) propose(*values);
    }
    propose(session_.initial_case());
  }

 private:
  using Causes = std::vector<std::atomic<std::uint32_t>*>;

  void before_run(std::span<const std::uint8_t> input) override {
    if (state_.stop.load(std::memory_order_relaxed)) [[unlikely]]
      finish();
    state_.has_run_a_case.store(true, std::memory_order_relaxed);
    state_.input_size = std::min(input.size(), state_.input.size());
    std::copy_n(input.begin(), state_.input_size, state_.input.begin());
  }

  void after_run(const Case& values, Verdict verdict) override {
    count(values, verdict);
    if (!has_proposals()) state_.ready.store(true, std::memory_order_relaxed);
    if (verdict == Verdict::diverge) [[unlikely]] {
      keep_finding(values);
    } else if (session_.found_new_edge()) [[unlikely]] {
      kept(values);
    }
  }

  [[noreturn]] void give_up(const char* message) override { end(state_, pipe_, message); }

  void count(const Case& values, Verdict verdict) {
    // The only writer needs no locked instruction.
    std::atomic<std::uint64_t>& cases = state_.verdicts[static_cast<std::size_t>(verdict)];
    const std::uint64_t before = cases.load(std::memory_order_relaxed);
    cases.store(before + 1, std::memory_order_relaxed);
    if (verdict == Verdict::inconclusive && before == 0) {
      send(pipe_, {Kind::doubt,
                   fmt::format("{}\non: {}", session_.reason(),
                               fmt::join(named_values(session_.schema(), values, true), "; "))});
    }
    if (verdict == Verdict::excused) ++excused_[session_.reason()];
  }

  void kept(const Case& values) override {
    if (!measure(session_, values).adds_to(known_)) return;
    save_case(session_.schema(), values, corpus_.seeds);
    ++state_.new_seeds;
  }

  [[nodiscard]] std::string what_differs() const {
    const Difference& difference = session_.difference();
    return difference.kind == Difference::Kind::port_failed
               ? "the port " + session_.port_outcome().problem
               : difference.name + " differs";
  }

  /// A cause is a kind of difference together with an edge of either side that led to it. So a
  /// common fault cannot crowd out a rare one on another path, and there are finitely many.
  Causes causes_of_last_run() {
    const Difference& difference = session_.difference();
    std::string name = difference.name.substr(0, difference.name.find('+'));
    std::erase_if(name, [](char letter) { return std::isdigit(letter & 0xFF) != 0; });
    std::uint64_t kind = hash_of(name);
    const std::vector<std::uintptr_t>& stack = session_.port_outcome().port_stack;
    if (difference.kind == Difference::Kind::port_failed && !stack.empty()) kind += stack.front();
    const auto slot = [&](std::uint64_t edge) {
      return &task_.causes[mix(mix(kind) + edge) % task_.causes.size()];
    };
    Causes causes{slot(1)};
    for (const Feature& feature : counted_features(session_)) causes.push_back(slot(feature.edge));
    return causes;
  }

  static void count_cause(const Causes& causes) {
    for (std::atomic<std::uint32_t>* kept : causes) ++*kept;
  }

  void keep_finding(const Case& values) {
    const Causes causes = causes_of_last_run();
    if (std::ranges::all_of(causes, [&](auto* kept) { return *kept >= task_.findings_a_cause; }))
      return;
    const Schema& schema = session_.schema();
    const fs::path path = corpus_.findings / case_file_name(schema, values);
    if (!announced_.insert(path).second) return;
    try {
      if (!fs::exists(path)) {
        save_case(schema, values, corpus_.findings, printable(what_differs()));
        count_cause(causes);
      }
    } catch (const std::exception&) {
      send(pipe_, {Kind::unsaved_finding, what_differs(), format_case(schema, values)});
      throw;
    }
    send(pipe_, {Kind::finding, what_differs(), path.string()});
  }

  [[noreturn]] void finish() {
    const Coverage coverage = session_.coverage();
    state_.coverage = count_coverage(coverage);
    for (const std::string& violation : coverage.violations) send(pipe_, {Kind::doubt, violation});
    for (const auto& [reason, cases] : excused_)
      send(pipe_, {Kind::excused, reason, std::to_string(cases)});
    end(state_, pipe_);
  }

  const WorkerTask& task_;
  WorkerState& state_;
  int pipe_;
  CorpusFolders corpus_;
  std::set<Feature> known_;  ///< Of the saved cases.
  std::set<fs::path> announced_;
  std::map<std::string, std::uint64_t> excused_;
};

void run_libfuzzer(const Schema& schema, std::uint64_t seed) {
  std::vector<std::string> words{
      "doppel", fmt::format("-seed={}", seed % 0x7FFFFFFF + 1),
      fmt::format("-max_len={}", FuzzTarget::longest_input(schema)), "-len_control=0",
      "-entropic_scale_per_exec_time=1", "-verbosity=0", "-print_funcs=0", "-reload=0",
      // The harness and the parent process watch over the port, so libFuzzer must not.
      "-timeout=0", "-rss_limit_mb=0", "-detect_leaks=0", "-purge_allocator_interval=-1",
      "-report_slow_units=100000"};
  for (const char* signal : {"segv", "bus", "abrt", "ill", "fpe", "trap", "int", "term", "xfsz"}) {
    words.push_back(fmt::format("-handle_{}=0", signal));
  }
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  auto count = static_cast<int>(words.size());
  char** arguments = pointers.data();
  LLVMFuzzerRunDriver(&count, &arguments, FuzzTarget::test_one_input);
}

}  // namespace

std::shared_ptr<void> map_shared(std::size_t size) {
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) fail("cannot map memory for a worker: {}", std::strerror(errno));
  return {start, [size](void* mapped) { ::munmap(mapped, size); }};
}

std::string WorkerMessage::encode() const {
  return static_cast<char>(kind) + std::string(text.c_str()) + '\0' + detail + '\0';
}

std::optional<WorkerMessage> WorkerMessage::take(std::string& received) {
  const std::size_t middle = received.find('\0');
  if (middle == std::string::npos) return {};
  const std::size_t end = received.find('\0', middle + 1);
  if (end == std::string::npos) return {};
  WorkerMessage message{static_cast<Kind>(received[0]), received.substr(1, middle - 1),
                        received.substr(middle + 1, end - middle - 1)};
  received.erase(0, end + 1);
  return message;
}

void run_worker(const WorkerTask& task, WorkerState& state, int pipe) {
  try {
    Session session(task.routine, task.settings);
    Worker worker(session, task, state, pipe);
    worker.resume();
    run_libfuzzer(session.schema(), task.seed);
  } catch (const std::exception& error) {
    end(state, pipe, error.what());
  }
  end(state, pipe, "libFuzzer stopped before its time");
}

}  // namespace doppel
