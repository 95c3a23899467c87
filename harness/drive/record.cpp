#include "harness/drive/record.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "harness/explain/divergence.hpp"
#include "harness/search/generator.hpp"
#include "harness/search/steering.hpp"
#include "harness/store/case_file.hpp"
#include "harness/store/recording_file.hpp"

namespace doppel {
namespace {

namespace fs = std::filesystem;

/// Gathers cases and their outcomes.
class Recorder {
 public:
  Recorder(Pair& pair, const RecordOptions& options)
      : pair_(pair), schema_(pair.schema), options_(options), simplest_(schema_.simplest()) {
    file.routine = pair.subject.routine.name;
    file.header = {pair.entry, schema_.find_scalar("rand.seed") != nullptr,
                   pair.subject.image->sha256, schema_.chain_depth};
    file.binding = fingerprint_of(schema_, pair.subject.original);
  }

  /// Keeps the case if it is new, is compared, and takes at most `room` bytes.
  void add(const Case& values, std::uint64_t room = UINT64_MAX) {
    if (!seen_.insert(hash_of(as_text(schema_.encode(values)))).second) return;
    const Judgement judgement = pair_.judge(values);
    if (judgement.diverges() && !divergence) divergence = shrink_and_explain(pair_, values);
    if (!judgement.passes()) return;
    // A recording is played with nothing scrambled.
    const std::optional<Scramble> scramble = std::exchange(pair_.world.forced_scramble, Scramble{});
    pair_.world.load(values);
    pair_.world.forced_scramble = scramble;
    Outcome outcome;
    pair_.emulated().run_with(EmulatedSide::usual_garbage, outcome);
    // Only the binary can match up allocations that fail in different orders.
    if (values.failing_allocation != 0 && judgement.agrees() && !is_matched(values, outcome))
      return;
    outcome = pair_.judge.differ.without_garbage(std::move(outcome));
    RecordedCase recorded =
        RecordedCase::of(values, cases.empty() ? Case{} : cases.back(), outcome, pair_.world);
    const std::size_t size = recorded.line().size() + 2;
    if (size > room) return;
    size_ += size;
    file.within_domain &= first_outside_domain(schema_, values) == nullptr;
    file.cases.push_back(std::move(recorded));
    cases.push_back(values);
  }

  /// The case with the elements of long arrays that the original does not touch at their simplest,
  /// where they cost no text; or the case itself, if that changes the run.
  Case simplified(const Case& values) {
    if (!has_long_arrays_ || !pair_.judge(values).agrees()) return values;
    const emu::Trace& trace = pair_.emulated().trace(values, trace_limit).trace;
    if (!trace.complete) return values;
    std::set<Address> touched;
    for (const emu::Access& access : trace.accesses) {
      for (std::uint32_t at = 0; at < access.range.size(); ++at)
        touched.insert(access.range.begin + at);
    }
    Case simpler = values;
    for (const Scalar& scalar : schema_.scalars) {
      if (!scalar.in_long_array || scalar.object == none) continue;
      const Address address = pair_.world.extent(scalar.object).begin + scalar.offset_in_object;
      const auto next = touched.lower_bound(address);
      if (next == touched.end() || *next >= address + scalar.size)
        scalar.set(simpler, scalar.get(simplest_));
    }
    schema_.adjust(simpler);
    const Outcome before = pair_.run(*pair_.original, values);
    const Outcome after = pair_.run(*pair_.original, simpler);
    const bool same = pair_.judge(simpler).passes() && after.cost == before.cost &&
                      after.exit == before.exit && after.result == before.result;
    return same ? simpler : values;
  }

  /// Fills the file with cases that sit on the code's comparisons, boundary cases and random ones.
  void add_spread() {
    Generator generator(pair_, options_.check.seed);
    Steering steering(pair_, generator.random);
    const std::vector<Case> boundaries = sample_boundaries(generator);
    Case drawn = simplest_;
    for (std::size_t round = 0; round < round_limit && size_ < options_.size && !divergence;
         ++round) {
      generator.fresh(drawn);
      Case values = drawn;
      if (round % 4 == 1 && round / 4 < boundaries.size()) values = boundaries[round / 4];
      if (round % 4 == 2 && !cases.empty()) values = generator.random.pick(cases);
      if (round % 2 == 0 && steering.effort() < effort_limit)
        steering.steer(values, Steering::Aim::original);
      add(simplified(values), options_.size / 16);
    }
  }

  RecordingFile file;
  std::vector<Case> cases;
  std::optional<Divergence> divergence;

 private:
  static constexpr std::size_t round_limit = 2000;
  static constexpr std::size_t trace_limit = 100'000;
  static constexpr std::uint64_t effort_limit = 10'000'000;

  bool is_matched(const Case& values, const Outcome& original) {
    Outcome port;
    pair_.port->run(values, port);
    return !pair_.judge.differ.first(original, port);
  }

  /// In random order.
  static std::vector<Case> sample_boundaries(Generator& generator) {
    std::map<std::uint64_t, Case> by_lot;
    generator.for_each_boundary([&](const Case& values) {
      by_lot[generator.random.next()] = values;
      if (by_lot.size() > round_limit / 4) by_lot.erase(by_lot.begin());
      return std::optional<std::int64_t>(0);
    });
    std::vector<Case> sample;
    sample.reserve(by_lot.size());
    for (auto& [lot, values] : by_lot) sample.push_back(std::move(values));
    return sample;
  }

  Pair& pair_;
  const Schema& schema_;
  const RecordOptions& options_;
  const Case simplest_;
  const bool has_long_arrays_ = std::ranges::any_of(schema_.scalars, &Scalar::in_long_array);
  std::set<std::uint64_t> seen_;
  std::uint64_t size_ = 0;
};

void require_recordable(const Routine& routine) {
  for (const Routine::Call& call : routine.calls) {
    if (call.answer != Routine::Call::Answer::original) continue;
    fail("the port runs the original {}, whose code a recording cannot hold; stub or model it",
         call.callee->name);
  }
}

}  // namespace

Result record(const Subject& subject, const RecordOptions& options) {
  subject.binary_for("recording");
  require_recordable(subject.routine);
  RecordingFile file;
  std::vector<Case> cases;
  {
    Pair pair(subject);
    std::vector<Case> needed;
    std::set<std::string> excuses;
    CheckOptions watching = options.check;
    watching.observe = [&](const Case& values, const Judgement& judgement) {
      if (judgement.covers_more ||
          (judgement.verdict == Verdict::excused && excuses.insert(judgement.reason).second))
        needed.push_back(values);
    };
    Result result = check(pair, watching);
    if (result.status != Status::pass) return result;

    Recorder recorder(pair, options);
    for (const fs::path& path : saved_cases(subject.corpus)) {
      if (const auto values = load_unless_removed(pair.world, path)) recorder.add(*values);
    }
    for (const Case& values : needed) recorder.add(recorder.simplified(values));
    recorder.add_spread();
    if (recorder.divergence) {
      result.status = Status::diverge;
      result.divergence = recorder.divergence;
      return result;
    }
    file = std::move(recorder.file);
    cases = std::move(recorder.cases);
  }
  {
    // The coverage that a recording claims is that of its own cases.
    Pair pair(subject);
    for (const Case& values : cases) pair.judge(values);
    file.coverage = pair.coverage().counts();
    file.models = pair.original->models_used();
  }

  // As a machine without the binary would have it.
  Subject played = subject;
  played.image = nullptr;
  played.recording = file.text();
  Result result = check(played);
  if (result.status != Status::pass) {
    const auto& divergence = result.divergence;
    fail(
        "the port agrees with the binary, but not with the recording alone ({}); declare with "
        ".global() whatever it reads from the image",
        divergence ? fmt::format("{}: {}", divergence->name, divergence->port) : result.message);
  }
  if (options.before_writing) options.before_writing();
  write_file(subject.recording_path(), played.recording);
  result.notes = {fmt::format("wrote {} ({} KB)", subject.recording_path().string(),
                              (played.recording.size() + 500) / 1000)};
  return result;
}

}  // namespace doppel
