#include "harness/drive/sweep.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <nlohmann/json.hpp>

#include "emu/support/format.hpp"
#include "harness/cli/command.hpp"
#include "harness/model/result_json.hpp"
#include "harness/support/progress.hpp"

namespace doppel::cli {
namespace {

std::string format_duration(double seconds) {
  const auto whole = static_cast<std::uint64_t>(seconds);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

/// "1-6, 8".
std::string format_runs(const std::vector<std::uint32_t>& numbers) {
  std::vector<std::string> runs;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    runs.push_back(fmt::to_string(numbers[first]));
    if (last > first) runs.back() += fmt::format("-{}", numbers[last]);
  }
  return fmt::to_string(fmt::join(runs, ", "));
}

/// Shows how far a sweep is, at the rate since it was first told.
class SweepProgress {
 public:
  void show(std::uint64_t done, std::uint64_t total) {
    if (first_ == 0) {
      first_ = done;
      since_first_ = {};
    }
    if (done == first_) return;
    line.show([&] {
      const double rate = static_cast<double>(done - first_) / since_first_.seconds();
      return fmt::format("{:.1f}% of {} inputs, {:.2f} million a second, {} left",
                         100 * static_cast<double>(done) / static_cast<double>(total), total,
                         rate / 1e6, format_duration(static_cast<double>(total - done) / rate));
    });
  }

  ProgressLine line;

 private:
  std::uint64_t first_ = 0;
  Stopwatch since_first_;
};

class Sweep final : public Command {
 public:
  [[nodiscard]] About about() const override {
    return {"sweep", "Compare every input of a finite domain",
            "sweep game.split --over x y=0 --shard 1/4"};
  }

  void declare(Options& options) override {
    options.require("ROUTINE", &routine_, "The routine's name");
    options.add("HELD", &words_, "name=value, for inputs that are not swept");
    options.add("--over", &options_.over, "The inputs to sweep, by name or glob; by default, all");
    options.add("--shard", &shard_, "I/N: run part I of N");
    options.add("--jobs", &options_.jobs, "Processes to run at a time");
    options.add("--state", &options_.state, "The folder that keeps progress; by default, a cache");
    options.add("--restart", &options_.restart, "Forget this shard's progress");
    options.add("--json", &json_, "Print JSON");
    options.add_files();
  }

  int run(const Project& project) override {
    project.require_corpus(false);
    if (options_.jobs == 0) fail("--jobs takes a number from 1 up");
    parse_shard();
    for (const std::string& word : words_) {
      if (!word.contains('=') && options_.over.empty()) {
        fail("\"{0}\" has no value; hold it with {0}=VALUE, or sweep it with --over {0}",
             printable(word));
      }
      (word.contains('=') ? options_.held : options_.over).push_back(word);
    }
    SweepProgress progress;
    options_.progress = [&](std::uint64_t done, std::uint64_t total) {
      progress.show(done, total);
    };
    const SweepResult result = sweep(project.subject(routine_), options_);
    progress.line.clear();
    json_ ? print_json(result) : print_text(result);
    return exit_code(result.status);
  }

 private:
  static constexpr std::uint32_t shard_limit = 4096;

  /// Schedulers count from 0 or from 1, so shard 0 is another name for shard N.
  void parse_shard() {
    const char* const end = shard_.data() + shard_.size();
    std::uint32_t index = 0;
    const auto [slash, error] = std::from_chars(shard_.data(), end, index);
    if (error != std::errc{} || *slash != '/' ||
        std::from_chars(slash + 1, end, options_.shards) != std::from_chars_result{end, {}} ||
        options_.shards == 0 || options_.shards > shard_limit || index > options_.shards) {
      fail("--shard takes I/N, with I from 1 to N and N up to {}, not \"{}\"", shard_limit,
           printable(shard_));
    }
    options_.shard = (index == 0 ? options_.shards : index) - 1;
  }

  static std::vector<std::uint32_t> shards_left(const SweepResult& result) {
    std::vector<std::uint32_t> numbers = result.shards_left;
    for (std::uint32_t& number : numbers) ++number;
    return numbers;
  }

  void print_json(const SweepResult& result) const {
    nlohmann::json all{{"name", routine_},
                       {"provenance", result.provenance},
                       {"verdict", name_of(result.status)},
                       {"coverage", result.coverage},
                       {"left_out", result.left_out},
                       {"exhaustive", result.exhaustive},
                       {"inputs", result.plan.count},
                       {"swept", nlohmann::json::array()},
                       {"held", result.plan.held_values},
                       {"shard", options_.shard + 1},
                       {"shards", options_.shards},
                       {"shards_left", shards_left(result)},
                       {"cases", result.finished.agreed()},
                       {"out_of_domain", result.finished.out_of_domain},
                       {"excused", result.finished.excused},
                       {"adjusted", result.finished.adjusted},
                       {"run_now", result.run_now},
                       {"seconds", result.seconds},
                       {"state", result.state.string()},
                       {"message", result.message}};
    for (const SweepPlan::Axis& axis : result.plan.axes) {
      all["swept"].push_back(
          {{"name", axis.name}, {"domain", axis.domain}, {"values", axis.count}});
    }
    if (result.divergence) all["divergence"] = *result.divergence;
    fmt::println("{}", json_text(all));
  }

  void print_text(const SweepResult& result) const {
    constexpr std::size_t most_held = 6;
    const auto line = [](std::string_view label, const std::string& text) {
      fmt::println("  {:<10}{}", label, text);
    };
    const SweepPlan& plan = result.plan;
    const Stretch& finished = result.finished;
    fmt::println("{} ({})", routine_, result.provenance);
    for (const SweepPlan::Axis& axis : plan.axes) {
      line("swept", fmt::format("{}: {} ({} values)", axis.name, axis.domain, axis.count));
    }
    for (std::size_t index = 0; index < std::min(plan.held_values.size(), most_held); ++index) {
      line("held", plan.held_values[index]);
    }
    if (plan.held_values.size() > most_held) {
      line("held", fmt::format("{} more, which --json shows", plan.held_values.size() - most_held));
    }
    line("same", fmt::format("{} of {} inputs", finished.agreed(), plan.count));
    if (finished.out_of_domain > 0)
      line("outside", fmt::format("{} out of domain, not compared", finished.out_of_domain));
    if (finished.excused > 0)
      line("excused", fmt::format("{} differ as declared", finished.excused));
    if (finished.adjusted > 0)
      line("adjusted", fmt::format("{} had a swept value changed by adjust()", finished.adjusted));
    line("this run", fmt::format("{} inputs in {}; progress is in {}", result.run_now,
                                 format_duration(result.seconds), result.state.string()));
    if (result.divergence) {
      fmt::print("\n{} diverges\n{}", routine_, format_divergence(*result.divergence));
    } else if (result.status == Status::inconclusive) {
      fmt::println("\nInconclusive: {}", result.message);
    } else if (result.exhaustive) {
      fmt::println("\nExhaustive{}: no input diverges.",
                   plan.held_values.empty() ? "" : " over the swept inputs, with the others held");
      fmt::println("Verdict: {}.", result.verdict());
    } else {
      fmt::println("\nShard {}/{} is finished, with no divergence. Shards left: {}.",
                   options_.shard + 1, options_.shards, format_runs(shards_left(result)));
    }
  }

  std::string routine_;
  std::vector<std::string> words_;
  std::string shard_ = "1/1";
  SweepOptions options_{.jobs = core_count()};
  bool json_ = false;
};

const Registered<Sweep> registered_sweep;

}  // namespace
}  // namespace doppel::cli
