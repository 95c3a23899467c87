#include "harness/drive/check.hpp"

#include <fmt/ranges.h>

#include "harness/explain/divergence.hpp"
#include "harness/search/generator.hpp"
#include "harness/search/steering.hpp"
#include "harness/store/case_file.hpp"
#include "harness/support/progress.hpp"

namespace doppel {
namespace {

// In traced steps, not time, so that a seed gives the same verdict on every machine.
constexpr std::uint64_t usual_search = 200'000;
constexpr std::uint64_t search_in_port = 100'000;
constexpr std::uint64_t search_for_missing_code = 20'000'000;
constexpr std::uint64_t effort_of_a_try = 100;

void run_saved(Checker& checker) {
  const Subject& subject = checker.pair.subject;
  const std::vector<std::filesystem::path> files = saved_cases(subject.corpus);
  if (!checker.options.use_corpus) {
    if (!files.empty())
      checker.tally.result.left_out = fmt::format("{} saved cases were skipped", files.size());
    return;
  }
  for (const std::filesystem::path& file : files) {
    if (!checker.goes_on()) return;
    // Seeds only start a search, and a recording cannot search.
    if (!subject.image && is_inside(file, CorpusFolders(subject.corpus).seeds)) continue;
    if (const auto values = load_unless_removed(checker.pair.world, file))
      checker.take(*values, &file);
  }
}

void run_recording(Checker& checker, const Recording& recording) {
  for (const Recording::Entry& entry : recording.entries) {
    if (checker.goes_on()) checker.take(entry.values);
  }
  run_saved(checker);
  Result& result = checker.tally.result;
  const Routine& routine = checker.pair.subject.routine;
  result.notes.push_back(
      fmt::format("replayed a recording, so no new case was tried; --exe {}=PATH runs the binary",
                  routine.original));
  if (!recording.coverage.reach(routine.coverage_floor)) {
    result.object("the recording does not cover all of the routine; record it again");
  }
}

void run_boundaries(Checker& checker, Generator& generator) {
  if (!checker.goes_on()) return;
  generator.for_each_boundary([&](const Case& values) -> std::optional<std::int64_t> {
    const std::int64_t cost = checker.take(values);
    return checker.goes_on() ? std::optional(cost) : std::nullopt;
  });
}

void run_random(Checker& checker, Generator& generator) {
  Case values = checker.pair.world.initial_case();
  std::int64_t cost = checker.goes_on() ? checker.take(values) : 0;
  generator.fresh(values);
  for (std::uint64_t left = checker.options.cases; left > 0 && checker.goes_on(); --left) {
    generator.next(values, cost);
    cost = checker.take(values);
  }
}

/// Steers cases that ran new code, and fresh ones, at one side's comparisons. For the original, it
/// goes on for longer while some code has not run.
void search(Checker& checker, Generator& generator, Steering::Aim aim) {
  Pair& pair = checker.pair;
  Random& random = generator.random;
  Steering steering(pair, random);
  std::set<Address> wanted;
  std::uint64_t limit = search_in_port;
  std::size_t known = none;
  Case values = pair.world.initial_case();
  for (std::uint64_t tries = 0; checker.goes_on(); ++tries) {
    const std::uint64_t effort = steering.effort() + tries * effort_of_a_try;
    if (effort >= limit) return;
    if (aim == Steering::Aim::original &&
        std::exchange(known, checker.notable.size()) != checker.notable.size()) {
      const Coverage coverage = pair.coverage();
      wanted = coverage.open_branches();
      const bool is_covered = coverage.counts().reach(pair.subject.routine.coverage_floor);
      limit = is_covered ? effort + usual_search : search_for_missing_code;
    }
    // Several steps from one start let one boundary be reached while another holds.
    if (tries % 4 == 0 && (checker.notable.empty() || random.one_in(3))) {
      generator.fresh(values);
    } else if (tries % 4 == 0) {
      values = random.pick(checker.notable);
      if (random.one_in(2)) generator.mutate(values);
    }
    if (!steering.steer(values, aim, wanted)) generator.mutate(values);
    checker.take(values);
  }
}

std::string describe_gap(Checker& checker, const Coverage& coverage,
                         const Coverage::Direction& gap) {
  const auto [branch, destination] = gap;
  Random random(0);
  Steering steering(checker.pair, random);
  std::set<std::string> compared;
  for (const Case& values : checker.notable) {
    if (std::string text = steering.compared_at(values, branch); !text.empty())
      compared.insert(text);
    if (compared.size() == 3) break;
  }
  return fmt::format(
      "not all of its code ran: `{}` at {} {}{}", coverage.flow.instructions.at(branch).text,
      checker.pair.subject.image->describe(branch), describe_untaken(destination),
      compared.empty() ? "" : fmt::format("; it compared {}", fmt::join(compared, ", ")));
}

/// The pass rule fails code that never ran. This says which, and what to do.
void explain_missing_code(Checker& checker) {
  Result& result = checker.tally.result;
  const Coverage coverage = checker.pair.coverage();
  if (result.divergence || result.inconclusive > 0 || result.cases == 0 ||
      (coverage.missed.empty() && coverage.not_taken.empty()) ||
      coverage.counts().reach(checker.pair.subject.routine.coverage_floor))
    return;
  const auto gap =
      std::ranges::find_if(coverage.not_taken, [&](const Coverage::Direction& direction) {
        return coverage.covered.contains(direction.first);
      });
  const bool has_gap = gap != coverage.not_taken.end();
  result.object(has_gap ? describe_gap(checker, coverage, *gap)
                        : fmt::format("{} never ran", *coverage.missed.begin()));
  if (result.out_of_domain > 0)
    result.object("cases were out of domain where " + result.out_of_domain_reason);
  if (!result.excused.empty()) result.object("cases that differ on purpose cover nothing");
  std::string line = ".unreachable(begin, end, \"why\")";
  if (has_gap) {
    const auto [branch, destination] = *gap;
    line = Routine::is_outcome(destination)
               ? fmt::format(".always({}, {}, \"why\")", branch,
                             destination != Routine::outcome_of(true))
               : fmt::format(".never({}, {}, \"why\")", branch, destination);
    if (const auto helper = coverage.helper_of.find(branch); helper != coverage.helper_of.end()) {
      line += fmt::format(
          "; or, if the port does not replace the helper that this is in, .library({}, \"why\")",
          helper->second);
    }
  }
  result.object(
      "widen the domain or declare the globals it reads; if no input can get there, add " + line);
}

}  // namespace

void Checker::count(const Case& values, const Judgement& judgement,
                    const std::filesystem::path* file) {
  tally.count(values, judgement, file);
  if (judgement.covers_more) notable.push_back(values);
  if (options.observe) options.observe(values, judgement);
  if (!judgement.agrees()) goes_on_ = !judgement.diverges() && !tally.gives_up();
}

std::int64_t Checker::take(const Case& values, const std::filesystem::path* file) {
  const Judgement judgement = pair.judge(values);
  count(values, judgement, file);
  if (judgement.diverges()) [[unlikely]] {
    tally.result.divergence =
        file != nullptr ? explain(pair, values, *file) : shrink_and_explain(pair, values);
  }
  return judgement.cost;
}

Result check(Pair& pair, const CheckOptions& options) {
  const Stopwatch stopwatch;
  Checker checker(pair, options);
  if (options.run_random != nullptr) pair.subject.binary_for("a property");
  if (const Recording* recording = pair.recording()) {
    run_recording(checker, *recording);
  } else {
    Generator generator(pair, options.seed);
    run_saved(checker);
    if (options.run_random != nullptr && checker.goes_on()) options.run_random(checker);
    run_boundaries(checker, generator);
    if (options.run_random == nullptr) run_random(checker, generator);
    search(checker, generator, Steering::Aim::original);
    // This comes last because it depends on the port's compiler, and nothing before it does.
    search(checker, generator, Steering::Aim::port);
    explain_missing_code(checker);
  }
  Result& result = checker.tally.close();
  decide(result, Aim::pass, pair.subject.routine.coverage_floor);
  result.seconds = stopwatch.seconds();
  return result;
}

Result check(const Subject& subject, const CheckOptions& options) {
  try {
    Pair pair(subject);
    return check(pair, options);
  } catch (const Error& error) {
    return {.name = subject.routine.name,
            .provenance{name_of(subject.provenance())},
            .message = error.what()};
  }
}

}  // namespace doppel
