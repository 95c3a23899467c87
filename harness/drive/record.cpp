#include "harness/drive/record.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "harness/drive/steering.hpp"
#include "harness/input/generator.hpp"
#include "harness/store/case_file.hpp"
#include "harness/store/recording_file.hpp"

namespace doppel {
namespace {

namespace fs = std::filesystem;

bool was_compared(Verdict verdict) {
  return verdict == Verdict::agree || verdict == Verdict::excused;
}

/// Gathers cases and their outcomes.
class Recorder {
 public:
  Recorder(Session& session, const RecordOptions& options)
      : session_(session),
        schema_(session.schema()),
        options_(options),
        simplest_(schema_.simplest()) {
    file.routine = session.routine().name;
    file.sha256 = session.image()->sha256;
    file.header = {session.entry(), schema_.find_scalar("rand.seed") != nullptr};
    file.binding = fingerprint_of(schema_);
  }

  /// Keeps the case if it is new, is compared, and takes at most `room` bytes.
  void add(const Case& values, std::uint64_t room = UINT64_MAX) {
    if (!seen_.insert(hash_of(as_text(schema_.encode(values)))).second) return;
    const Verdict verdict = session_.run(values);
    if (verdict == Verdict::diverge && !divergence) divergence = save_and_explain(session_, values);
    if (!was_compared(verdict)) return;
    RecordedCase recorded = RecordedCase::of(values, cases.empty() ? Case{} : cases.back(),
                                             session_.repeatable_outcome(), session_.stage());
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
    if (!has_long_arrays_ || session_.run(values) != Verdict::agree) return values;
    const Outcome outcome = session_.original_outcome();
    const std::int64_t cost = session_.cost();
    const emu::Trace& trace = session_.trace(values, trace_limit);
    if (!trace.complete) return values;
    std::set<Address> touched;
    for (const emu::Access& access : trace.accesses) {
      for (std::uint32_t at = 0; at < access.range.size(); ++at)
        touched.insert(access.range.begin + at);
    }
    Case simpler = values;
    for (const Scalar& scalar : schema_.scalars) {
      if (!scalar.in_long_array || scalar.object == none) continue;
      const Address address =
          session_.stage().extent(scalar.object).begin + scalar.offset_in_object;
      const auto next = touched.lower_bound(address);
      if (next == touched.end() || *next >= address + scalar.size)
        scalar.set(simpler, scalar.get(simplest_));
    }
    schema_.adjust(simpler);
    const bool same = was_compared(session_.run(simpler)) && session_.cost() == cost &&
                      session_.original_outcome().exit == outcome.exit &&
                      session_.original_outcome().result == outcome.result;
    return same ? simpler : values;
  }

  /// Fills the file with cases that sit on the code's comparisons, boundary cases and random ones.
  void add_spread() {
    Generator generator(session_, options_.check.seed);
    Steering steering(session_, generator.random);
    const std::vector<Case> boundaries = sample_boundaries(generator);
    Case drawn = simplest_;
    for (std::size_t round = 0; round < round_limit && size_ < options_.size && !divergence;
         ++round) {
      generator.fresh(drawn);
      Case values = drawn;
      if (round % 4 == 1 && round / 4 < boundaries.size()) values = boundaries[round / 4];
      if (round % 4 == 2 && !cases.empty()) values = generator.random.pick(cases);
      if (round % 2 == 0 && steering.effort() < effort_limit) steering.steer(values);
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

  /// In random order.
  static std::vector<Case> sample_boundaries(Generator& generator) {
    std::map<std::uint64_t, Case> by_lot;
    generator.for_each_boundary([&](const Case& values) {
      by_lot[generator.random.next()] = values;
      if (by_lot.size() > round_limit / 4) by_lot.erase(by_lot.begin());
      return true;
    });
    std::vector<Case> sample;
    sample.reserve(by_lot.size());
    for (auto& [lot, values] : by_lot) sample.push_back(std::move(values));
    return sample;
  }

  Session& session_;
  const Schema& schema_;
  const RecordOptions& options_;
  const Case simplest_;
  const bool has_long_arrays_ = std::ranges::any_of(schema_.scalars, &Scalar::in_long_array);
  std::set<std::uint64_t> seen_;
  std::uint64_t size_ = 0;
};

/// Checks against `text` as a machine without the binary would.
CheckResult play_back(const Routine& routine, const std::string& text) {
  std::string folder = fs::temp_directory_path() / "doppel-record-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) fail("cannot make {}: {}", folder, std::strerror(errno));
  const Settings settings{.corpus = folder, .use_recording = true};
  write_file(Recording::path_in(settings.corpus_of(routine)), text);
  CheckResult result = check(routine, settings);
  fs::remove_all(folder);
  return result;
}

void require_recordable(const Routine& routine, const Settings& settings) {
  if (settings.path_of(Suite::instance().original_of(routine)).empty()) {
    fail("recording needs the binary; give it with --exe {}=PATH", routine.original);
  }
  for (const Routine::Call& call : routine.calls) {
    if (call.answer != Routine::Call::Answer::original) continue;
    fail("the port runs the original {}, whose code a recording cannot hold; stub or model it",
         call.callee->name);
  }
}

}  // namespace

CheckResult record(const Routine& routine, Settings settings, const RecordOptions& options) {
  settings.use_recording = false;
  require_recordable(routine, settings);
  RecordingFile file;
  std::vector<Case> cases;
  {
    Session session(routine, settings);
    std::vector<Case> needed;
    CheckOptions watching = options.check;
    watching.observe = [&](const Case& values, Verdict) {
      if (session.found_new_edge()) needed.push_back(values);
    };
    CheckResult result = check(session, watching);
    if (result.status != Status::pass) return result;

    Recorder recorder(session, options);
    for (const fs::path& path : saved_cases(settings.corpus_of(routine))) {
      recorder.add(load_case(session, path).values);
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
    Session session(routine, settings);
    for (const Case& values : cases) session.run(values);
    file.coverage = count_coverage(session.coverage());
    file.models = session.models_used();
  }
  const std::string text = file.text();
  CheckResult result = play_back(routine, text);
  if (result.status != Status::pass) {
    const auto& divergence = result.divergence;
    fail(
        "the port agrees with the binary, but not with the recording alone ({}); declare with "
        ".global() whatever it reads from the image",
        divergence ? fmt::format("{}: {}", divergence->name, divergence->port) : result.message);
  }
  const fs::path path = Recording::path_in(settings.corpus_of(routine));
  write_file(path, text);
  result.notes = {fmt::format("wrote {} ({} KB)", path.string(), (text.size() + 500) / 1000)};
  return result;
}

}  // namespace doppel
