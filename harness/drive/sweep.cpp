#include "harness/drive/sweep.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>

#include "emu/support/files.hpp"
#include "emu/support/format.hpp"
#include "harness/drive/check_json.hpp"
#include "harness/store/case_file.hpp"
#include "harness/support/cache.hpp"
#include "harness/support/children.hpp"

namespace doppel {
namespace {

using Clock = std::chrono::steady_clock;
using nlohmann::json;

/// Thrown to end the children that are still running.
struct Stopped {};

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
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
      return std::memcmp(&values.bytes[axis.offset], &other.bytes[axis.offset], axis.values.size) ==
             0;
    });
  }

  Case values;

 private:
  void turn(std::size_t index, std::uint64_t digit) {
    const SweepPlan::Axis& axis = axes_[index];
    store_bits(&values.bytes[axis.offset], axis.values.size, axis.at(digits_[index] = digit));
  }

  const std::vector<SweepPlan::Axis>& axes_;
  std::vector<std::uint64_t> digits_;
};

/// Runs the inputs from `begin` up to `end`, or up to the first that does not pass.
json run_inputs(Session& session, const SweepPlan& plan, std::uint64_t begin, std::uint64_t end) {
  const Clock::time_point start = Clock::now();
  const bool adjusts = !session.routine().adjusters.empty();
  Odometer odometer(plan, begin);
  Case adjusted;
  const Case& values = adjusts ? adjusted : odometer.values;
  Stretch done{begin, end};
  for (std::uint64_t number = begin; number < end; ++number, odometer.advance()) {
    if (adjusts) {
      session.schema().adjust(adjusted = odometer.values);
      if (!odometer.shows(adjusted)) ++done.adjusted;
    }
    switch (session.run(values)) {
      case Verdict::agree: break;
      case Verdict::out_of_domain: ++done.out_of_domain; break;
      case Verdict::excused: ++done.excused; break;
      case Verdict::diverge: return {{"divergence", save_and_explain(session, values)}};
      case Verdict::inconclusive:
        return {{"message",
                 fmt::format("{}\non: {}", session.reason(),
                             fmt::join(named_values(session.schema(), values, true), "; "))}};
    }
  }
  if (const auto violations = session.coverage().violations; !violations.empty()) {
    return {{"message", violations[0]}};
  }
  return {{"done", done.text()}, {"seconds", seconds_since(start)}};
}

/// Stands for all that the results depend on: the binary, the port and its binding, and the plan.
std::string state_name(const Session& session, const SweepPlan& plan) {
  std::string facts = session.image()->sha256 + sha256(read_file(program_path(), 4ULL << 30));
  for (const SweepPlan::Axis& axis : plan.axes) facts += axis.name + '\n';
  facts += as_text(session.schema().encode(plan.base));
  return fmt::format("{}-{}", session.routine().name, sha256(facts).substr(0, 24));
}

class Sweeper {
 public:
  Sweeper(const Routine& routine, const Settings& settings, const SweepOptions& options,
          SweepResult& result, const std::string& name)
      : routine_(routine),
        settings_(settings),
        options_(options),
        result_(result),
        state_(result.state, name),
        begin_(start_of(options.shard)),
        end_(start_of(options.shard + 1)) {}

  void run() {
    if (options_.restart) state_.forget(begin_, end_);
    try {
      for (std::uint64_t at = 0; (at = state_.finished_from(begin_, end_).end) < end_;) {
        fill(at, state_.next_begin(at, end_));
      }
    } catch (const Stopped&) {
      result_.status = result_.divergence ? Status::diverge : Status::inconclusive;
    }
    result_.finished = state_.finished_from(begin_, end_);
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
    // One shard may well lie outside the domain; the whole sweep may not.
    if (complete && all.agreed() * 100 < all.end * least_percent_compared) {
      result_.status = Status::inconclusive;
      result_.message = fmt::format(
          "only {} of {} inputs could be compared; narrow the domain, or "
          "hold other values",
          all.agreed(), all.end);
    }
    result_.exhaustive = complete && result_.status == Status::pass;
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
        Session session(routine_, settings_);
        const std::uint64_t from = first + index * size;
        return json_text(run_inputs(session, result_.plan, from, std::min(from + size, end)));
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
    if (child.ending == ChildResult::Ending::threw) fail("{}", child.text);
    const json report = child.ending == ChildResult::Ending::returned
                            ? json::parse(child.text)
                            : json{{"divergence", ended_process(child.text)}};
    if (report.contains("done")) {
      seconds += report["seconds"].get<double>();
      return Stretch::parse(report["done"].get<std::string>(), "a child's report");
    }
    if (report.contains("divergence")) result_.divergence = report["divergence"].get<Divergence>();
    result_.message = report.value("message", "");
    throw Stopped{};
  }

  const Routine& routine_;
  const Settings& settings_;
  const SweepOptions& options_;
  SweepResult& result_;
  SweepState state_;
  std::uint64_t begin_, end_;
  std::uint64_t chunk_ = 4096;
  bool steady_ = false;
};

}  // namespace

SweepResult sweep(const Routine& routine, const Settings& settings, const SweepOptions& options) {
  const Clock::time_point start = Clock::now();
  std::optional<Session> session(std::in_place, routine, settings);
  if (session->image() == nullptr) {
    fail("a sweep of {} needs its binary; give --exe {}=PATH", routine.name, routine.original);
  }
  SweepResult result{.plan = {*session, options.over, options.held},
                     .provenance{name_of(session->provenance())},
                     .state = options.state.empty() ? cache_folder() / "sweeps" : options.state};
  const std::string name = state_name(*session, result.plan);
  session.reset();

  Sweeper sweeper(routine, settings, options, result, name);
  sweeper.run();
  if (result.status == Status::pass) sweeper.conclude(SweepState(result.state, name));
  result.seconds = seconds_since(start);
  return result;
}

}  // namespace doppel
