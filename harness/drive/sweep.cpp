#include "harness/drive/sweep.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "harness/explain/divergence.hpp"
#include "harness/model/result_json.hpp"
#include "harness/support/cache.hpp"
#include "harness/support/children.hpp"
#include "harness/support/program.hpp"
#include "harness/support/progress.hpp"

namespace doppel {
namespace {

using nlohmann::json;

/// Thrown to end the children that are still running.
struct Stopped {};

/// A number for an instruction or, with a destination, for a branch direction.
std::uint64_t number_for(Address code, std::optional<Address> destination = {}) {
  return destination ? std::uint64_t{code.value} << 32 | destination->value : code.value;
}

void note_code(const Coverage& coverage, Stretch& stretch) {
  for (const Address address : coverage.covered) stretch.code_run.insert(number_for(address));
  for (const auto& [from, to] : coverage.taken) stretch.code_run.insert(number_for(from, to));
  stretch.code = stretch.code_run;
  for (const Address address : coverage.missed) stretch.code.insert(number_for(address));
  for (const auto& [from, to] : coverage.not_taken) stretch.code.insert(number_for(from, to));
}

CoverageCounts count_code(const Stretch& stretch) {
  CoverageCounts counts;
  for (const std::uint64_t part : stretch.code) {
    const bool is_direction = part >> 32 != 0;
    ++(is_direction ? counts.directions : counts.instructions);
    if (stretch.code_run.contains(part))
      ++(is_direction ? counts.directions_covered : counts.instructions_covered);
  }
  return counts;
}

/// Steps a case through the plan's inputs.
class Odometer {
 public:
  Odometer(const SweepPlan& plan, std::uint64_t number)
      : values(plan.base), axes_(plan.axes), digits_(axes_.size()) {
    for (std::size_t axis = axes_.size(); axis-- > 0; number /= axes_[axis].count) {
      turn(axis, number % axes_[axis].count);
    }
  }

  void advance() {
    for (std::size_t axis = axes_.size(); axis-- > 0;) {
      const bool carries = digits_[axis] + 1 == axes_[axis].count;
      turn(axis, carries ? 0 : digits_[axis] + 1);
      if (!carries) return;
    }
  }

  [[nodiscard]] bool shows(const Case& other) const {
    return std::ranges::all_of(axes_, [&](const SweepPlan::Axis& axis) {
      return std::memcmp(&values.bytes[axis.offset], &other.bytes[axis.offset],
                         axis.numbers.size) == 0;
    });
  }

  Case values;

 private:
  void turn(std::size_t index, std::uint64_t digit) {
    const SweepPlan::Axis& axis = axes_[index];
    store_bits(&values.bytes[axis.offset], axis.numbers.size, axis.at(digits_[index] = digit));
  }

  const std::vector<SweepPlan::Axis>& axes_;
  std::vector<std::uint64_t> digits_;
};

/// Runs the inputs from `begin` up to `end`, or up to the first that does not pass.
json run_inputs(Pair& pair, const SweepPlan& plan, std::uint64_t begin, std::uint64_t end) {
  const Stopwatch stopwatch;
  Tally tally(pair);
  const bool adjusts = !pair.subject.routine.adjusters.empty();
  Odometer odometer(plan, begin);
  Case adjusted;
  const Case& values = adjusts ? adjusted : odometer.values;
  Stretch done{begin, end};
  for (std::uint64_t number = begin; number < end; ++number, odometer.advance()) {
    if (adjusts) {
      pair.schema.adjust(adjusted = odometer.values);
      if (!odometer.shows(adjusted)) ++done.adjusted;
    }
    const Judgement judgement = pair.judge(values);
    tally.count(values, judgement);
    if (judgement.agrees()) continue;
    if (judgement.diverges()) tally.result.divergence = shrink_and_explain(pair, values);
    if (judgement.diverges() || judgement.verdict == Verdict::inconclusive) break;
  }
  Result& result = tally.close();
  done.out_of_domain = result.out_of_domain;
  done.excused = end - begin - result.cases - result.out_of_domain;
  note_code(pair.coverage(), done);
  result.seconds = stopwatch.seconds();
  json report = result;
  if (!result.divergence && result.message.empty()) report["done"] = done.text();
  return report;
}

/// Stands for all that the results depend on: the binary, the port and its binding, and the plan.
std::string state_name(const Pair& pair, const SweepPlan& plan) {
  std::string facts = pair.subject.image->sha256;
  // A port may be in a shared library. The system's own differ between the machines of one sweep.
  for (const LoadedFile& file : loaded_files()) {
    if (!is_system_library(file.path)) facts += sha256(read_file(file.path, 4ULL << 30));
  }
  for (const SweepPlan::Axis& axis : plan.axes) facts += axis.name + '\n';
  facts += as_text(pair.schema.encode(plan.base));
  return fmt::format("{}-{}", pair.subject.routine.name, sha256(facts).substr(0, 24));
}

class Sweeper {
 public:
  Sweeper(const Subject& subject, const SweepOptions& options, SweepResult& result,
          const std::string& name)
      : subject_(subject),
        options_(options),
        result_(result),
        state_(result.state, name),
        begin_(start_of(options.shard)),
        end_(start_of(options.shard + 1)) {}

  /// False if an input did not pass.
  bool run() {
    bool passed = true;
    if (options_.restart) state_.forget(begin_, end_);
    try {
      for (std::uint64_t at = 0; (at = state_.finished_from(begin_, end_).end) < end_;) {
        fill(at, state_.next_begin(at, end_));
      }
    } catch (const Stopped&) {
      passed = false;
    }
    result_.finished = state_.finished_from(begin_, end_);
    return passed;
  }

  /// `state` is read afresh, because other shards may have finished meanwhile.
  void conclude(const SweepState& state) {
    const Stretch all = state.finished_from(0, result_.plan.count);
    const bool complete = all.end == result_.plan.count;
    if (complete) result_.finished = all;
    for (std::uint32_t shard = 0; shard < options_.shards && !complete; ++shard) {
      const std::uint64_t end = start_of(shard + 1);
      if (state.finished_from(start_of(shard), end).end < end) result_.shards_left.push_back(shard);
    }
    const Stretch& finished = result_.finished;
    result_.cases = finished.agreed();
    result_.out_of_domain = finished.out_of_domain;
    result_.coverage = count_code(finished);
    // One shard may well lie outside the domain; the whole sweep may not.
    if (complete) decide(result_, Aim::search, subject_.routine.coverage_floor);
    if (!complete) {
      result_.status = Status::no_divergence;
      result_.left_out = "other shards are left";
    }
    result_.exhaustive = complete && exit_code(result_.status) == 0;
  }

 private:
  static constexpr double seconds_a_chunk = 1.5;
  static constexpr std::uint64_t chunks_a_job = 32;

  [[nodiscard]] std::uint64_t start_of(std::uint32_t shard) const {
    return static_cast<std::uint64_t>(__uint128_t{result_.plan.count} * shard / options_.shards);
  }

  /// In rounds of chunks, whose size follows the speed of the round before.
  void fill(std::uint64_t begin, std::uint64_t end) {
    Stretch done{begin, begin};
    while (done.end < end) {
      const std::uint64_t first = done.end;
      const std::uint64_t size =
          std::min(chunk_, (end - first + options_.jobs - 1) / options_.jobs);
      const std::uint64_t count =
          std::min((end - first + size - 1) / size, options_.jobs * (steady_ ? chunks_a_job : 1));
      const auto task = [&](std::size_t index) {
        Pair pair(subject_);
        const std::uint64_t from = first + index * size;
        return json_text(run_inputs(pair, result_.plan, from, std::min(from + size, end)));
      };
      double seconds = 0;
      run_in_children(count, options_.jobs, task, [&](std::size_t, const ChildResult& child) {
        const Stretch chunk = take(child, seconds);
        done.extend(chunk);
        state_.save(done, end);
        result_.run_now += chunk.end - chunk.begin;
        if (options_.progress) options_.progress(done.end - begin_, end_ - begin_);
      });
      const double growth = seconds_a_chunk * static_cast<double>(count) / std::max(seconds, 1e-6);
      steady_ = growth < 2;
      chunk_ = 1 + static_cast<std::uint64_t>(static_cast<double>(size) * std::min(growth, 32.0));
    }
  }

  Stretch take(const ChildResult& child, double& seconds) {
    const bool returned = child.ending == ChildResult::Ending::returned;
    const json report = returned ? json::parse(child.text) : json(failure_of(result_.name, child));
    const auto chunk = report.get<Result>();
    if (!returned && !chunk.divergence) fail("{}", chunk.message);
    if (!chunk.out_of_domain_reason.empty())
      result_.out_of_domain_reason = chunk.out_of_domain_reason;
    if (report.contains("done")) {
      seconds += chunk.seconds;
      return Stretch::parse(report["done"].get<std::string>(), "a child's report");
    }
    result_.divergence = chunk.divergence;
    result_.message = chunk.message;
    throw Stopped{};
  }

  const Subject& subject_;
  const SweepOptions& options_;
  SweepResult& result_;
  SweepState state_;
  std::uint64_t begin_, end_;
  std::uint64_t chunk_ = 4096;
  bool steady_ = false;
};

}  // namespace

SweepResult sweep(const Subject& subject, const SweepOptions& options) {
  const Stopwatch stopwatch;
  subject.binary_for("a sweep");
  std::optional<Pair> pair(std::in_place, subject);
  SweepResult result{{.name = subject.routine.name, .provenance{name_of(subject.provenance())}},
                     {*pair, options.over, options.held}};
  result.state = options.state.empty() ? cache_folder() / "sweeps" : options.state;
  const std::string name = state_name(*pair, result.plan);
  pair.reset();

  Sweeper sweeper(subject, options, result, name);
  if (sweeper.run()) {
    sweeper.conclude(SweepState(result.state, name));
  } else {
    decide(result, Aim::search, subject.routine.coverage_floor);
  }
  result.seconds = stopwatch.seconds();
  return result;
}

}  // namespace doppel
