#include "harness/drive/check.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>

#include "harness/drive/steering.hpp"
#include "harness/input/generator.hpp"
#include "harness/store/case_file.hpp"

namespace doppel {
namespace {

// Limits count work, not time, so that a seed gives the same verdict on every machine.
constexpr std::uint64_t most_inconclusive = 500;
constexpr std::uint64_t usual_search = 300'000;
constexpr std::uint64_t search_for_missing_code = 20'000'000;
constexpr std::uint64_t effort_of_a_try = 100;

class Checker {
 public:
  Checker(Session& session, const CheckOptions& options)
      : session_(session), routine_(session.routine()), options_(options) {
    result_.name = routine_.name;
    result_.provenance = name_of(session.provenance());
  }

  CheckResult run() {
    if (const Recording* recording = session_.recording()) {
      replay(*recording);
    } else {
      Generator generator(session_, options_.seed);
      Steering steering(session_, generator.random);
      if (options_.use_corpus) run_saved();
      if (going_) generator.for_each_boundary([this](const Case& values) { return take(values); });
      run_random(generator);
      search(generator, steering);
      judge_coverage(steering);
    }
    conclude();
    return result_;
  }

 private:
  /// False once there is no point in going on.
  bool take(const Case& values, const std::filesystem::path* file = nullptr) {
    const Verdict verdict = session_.run(values);
    if (verdict == Verdict::agree && !session_.found_new_edge() && !options_.observe) [[likely]] {
      ++result_.cases;
      return true;
    }
    return take_unusual(values, verdict, file);
  }

  bool take_unusual(const Case& values, Verdict verdict, const std::filesystem::path* file) {
    if (session_.found_new_edge()) pool_.push_back(values);
    if (verdict == Verdict::out_of_domain) {
      // A case that was kept to guard against something must not stop doing so unnoticed.
      if (file != nullptr && file->extension() == ".case") {
        add_doubt(fmt::format("{} is not compared, because {}; correct or remove it",
                              file->string(), session_.reason()));
      }
      // The reason that is kept is the most common one, if any has a majority.
      if (lead_ == 0) outside_reason_ = session_.reason();
      lead_ += outside_reason_ == session_.reason() ? 1 : -1;
      ++result_.out_of_domain;
      wasted_blocks_ += session_.cost();
      going_ = wasted_blocks_ < most_wasted_blocks;
      if (!going_) {
        result_.notes.push_back(
            fmt::format("stopped early, because many cases ran long before {}", session_.reason()));
      }
    } else if (verdict == Verdict::inconclusive) {
      if (result_.inconclusive++ == 0) {
        result_.message =
            fmt::format("{}\non: {}", session_.reason(),
                        fmt::join(named_values(session_.schema(), values, true), "; "));
      }
      going_ = result_.inconclusive < most_inconclusive;
    } else if (verdict == Verdict::excused) {
      ++result_.excused[session_.reason()];
    } else {
      ++result_.cases;
    }
    if (options_.observe) options_.observe(values, verdict);
    if (verdict == Verdict::diverge) {
      going_ = false;
      result_.coverage = session_.recording() != nullptr ? session_.recording()->coverage
                                                         : count_coverage(session_.coverage());
      result_.divergence =
          file != nullptr ? explain(session_, values, *file) : save_and_explain(session_, values);
    }
    return going_;
  }

  void replay(const Recording& recording) {
    result_.coverage = recording.coverage;
    for (const Case& values : recording.cases) {
      if (!take(values)) break;
    }
    result_.notes.push_back(
        fmt::format("replayed a recording, so no new case was tried; --exe {}=PATH runs the binary",
                    routine_.original));
    const CoverageCounts& had = recording.coverage;
    if (had.instructions_covered * 100 < had.instructions * routine_.coverage_floor ||
        had.directions_covered * 100 < had.directions * routine_.coverage_floor) {
      add_doubt("the recording does not cover all of the routine; record it again");
    }
  }

  void run_saved() {
    for (const std::filesystem::path& file : saved_cases(session_.settings().corpus_of(routine_))) {
      if (!take(load_case(session_, file).values, &file)) return;
    }
  }

  void run_random(Generator& generator) {
    Case values = session_.initial_case();
    if (going_) take(values);
    generator.fresh(values);
    for (std::uint64_t made = 0; made < options_.cases && going_; ++made) {
      generator.next(values, session_.cost());
      take(values);
    }
  }

  /// Steers cases that reached new code, and fresh ones, at comparisons. Goes on for longer while
  /// some branch has not gone both ways.
  void search(Generator& generator, Steering& steering) {
    Random& random = generator.random;
    std::set<Address> wanted;
    std::uint64_t limit = usual_search;
    std::size_t known = none;
    Case values = session_.initial_case();
    for (std::uint64_t tries = 0; going_ && steering.effort() + tries * effort_of_a_try < limit;
         ++tries) {
      if (std::exchange(known, pool_.size()) != pool_.size()) {
        const Coverage coverage = session_.coverage();
        wanted.clear();
        for (const Coverage::Direction& direction : coverage.not_taken)
          wanted.insert(direction.first);
        limit = coverage.reaches(routine_.coverage_floor)
                    ? steering.effort() + tries * effort_of_a_try + usual_search
                    : search_for_missing_code;
      }
      // Several steps from one start let one boundary be reached while another holds.
      if (tries % 4 == 0 && (pool_.empty() || random.one_in(3))) {
        generator.fresh(values);
      } else if (tries % 4 == 0) {
        values = random.pick(pool_);
        if (random.one_in(2)) generator.mutate(values);
      }
      if (!steering.steer(values, wanted)) generator.mutate(values);
      take(values);
    }
  }

  void judge_coverage(Steering& steering) {
    if (result_.divergence) return;
    const Coverage coverage = session_.coverage();
    result_.coverage = count_coverage(coverage);
    for (const std::string& violation : coverage.violations) add_doubt(violation);
    for (const Address jump : coverage.flow.unresolved) {
      result_.notes.push_back(fmt::format(
          "the jump at {} has no table that could be read; only the targets that ran are counted",
          jump));
    }
    if (coverage.reaches(routine_.coverage_floor) || result_.inconclusive > 0 || mostly_outside())
      return;
    const auto gap =
        std::ranges::find_if(coverage.not_taken, [&](const Coverage::Direction& direction) {
          return coverage.covered.contains(direction.first);
        });
    std::string doubt = gap != coverage.not_taken.end()
                            ? describe_gap(coverage, *gap, steering)
                            : fmt::format("{} never ran", *coverage.missed.begin());
    if (result_.out_of_domain > 0) doubt += "\ncases were out of domain where " + outside_reason_;
    add_doubt(doubt +
              "\nwiden the domain or declare the globals it reads; if no input can get there, "
              "declare it with "
              ".unreachable(begin, end, reason) or .never(branch, destination, reason)");
  }

  std::string describe_gap(const Coverage& coverage, Coverage::Direction gap,
                           Steering& steering) const {
    const auto [branch, destination] = gap;
    std::set<std::string> compared;
    for (const Case& values : pool_) {
      if (std::string text = steering.compared_at(values, branch); !text.empty())
        compared.insert(text);
      if (compared.size() == 3) break;
    }
    return fmt::format(
        "not all of its code ran: `{}` at {} never went to {}{}",
        coverage.flow.instructions.at(branch).text, session_.image()->describe(branch), destination,
        compared.empty() ? "" : fmt::format("; it compared {}", fmt::join(compared, ", ")));
  }

  [[nodiscard]] bool mostly_outside() const {
    return result_.cases * 100 < (result_.cases + result_.out_of_domain) * least_percent_compared;
  }

  void add_doubt(const std::string& doubt) {
    result_.message += result_.message.empty() ? doubt : "\n" + doubt;
  }

  void conclude() {
    if (mostly_outside()) {
      add_doubt(fmt::format("{} of {} cases were out of domain: {}", result_.out_of_domain,
                            result_.out_of_domain + result_.cases, outside_reason_));
    } else if (result_.out_of_domain > 0) {
      result_.notes.push_back("out of domain, for example: " + outside_reason_);
    }
    if (result_.cases == 0 && result_.message.empty()) add_doubt("no case was compared");
    if (routine_.coverage_floor < 100) {
      result_.notes.push_back(fmt::format("passes at {}% coverage: {}", routine_.coverage_floor,
                                          routine_.floor_reason));
    }
    std::vector<std::string> replaced;
    for (const Routine::Call& call : routine_.calls) {
      if (call.answer != Routine::Call::Answer::original) replaced.push_back(call.callee->name);
    }
    replaced.append_range(session_.models_used());
    if (!replaced.empty())
      result_.notes.push_back(fmt::format("stubbed or modelled: {}", fmt::join(replaced, ", ")));
    if (result_.divergence) result_.message.clear();
    result_.status = result_.divergence        ? Status::diverge
                     : result_.message.empty() ? Status::pass
                                               : Status::inconclusive;
  }

  Session& session_;
  const Routine& routine_;
  const CheckOptions& options_;
  CheckResult result_;
  std::vector<Case> pool_;  ///< Each reached new code.
  bool going_ = true;
  std::int64_t wasted_blocks_ = 0;
  std::string outside_reason_;
  std::int64_t lead_ = 0;
};

}  // namespace

std::string_view name_of(Status status) {
  constexpr std::array names{"agree", "diverge", "error", "inconclusive"};
  return names[static_cast<std::size_t>(status)];
}

CoverageCounts count_coverage(const Coverage& coverage) {
  const auto size = [](const auto& set) { return static_cast<std::uint32_t>(set.size()); };
  return {size(coverage.covered) + size(coverage.missed), size(coverage.covered),
          size(coverage.taken) + size(coverage.not_taken), size(coverage.taken),
          size(coverage.excluded)};
}

Status worse(Status left, Status right) {
  return left == Status::pass ? right : right == Status::pass ? left : std::min(left, right);
}

CheckResult check(Session& session, const CheckOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  CheckResult result = options.driver != nullptr ? options.driver(session, options)
                                                 : Checker(session, options).run();
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return result;
}

CheckResult check(const Routine& routine, const Settings& settings, const CheckOptions& options) {
  CheckResult failed{.name = routine.name};
  try {
    failed.provenance = name_of(Suite::instance().original_of(routine).provenance);
    Session session(routine, settings);
    return check(session, options);
  } catch (const Error& error) {
    failed.message = error.what();
    return failed;
  }
}

}  // namespace doppel
