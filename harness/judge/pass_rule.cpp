#include "harness/judge/pass_rule.hpp"

#include <fmt/ranges.h>

#include "harness/store/case_file.hpp"

namespace doppel {
namespace {

// Limits count work, not time, so that a seed gives the same verdict on every machine.
constexpr std::uint64_t most_inconclusive = 500;
constexpr std::int64_t most_wasted_blocks = 400'000'000;

std::string what_ran(const CoverageCounts& counts) {
  if (counts.instructions_covered < counts.instructions || counts.instructions == 0) {
    return fmt::format("{} of {} instructions ran", counts.instructions_covered,
                       counts.instructions);
  }
  return fmt::format("{} of {} branch directions ran", counts.directions_covered,
                     counts.directions);
}

}  // namespace

void decide(Result& result, Aim aim, std::uint32_t coverage_floor) {
  if (result.diverged > 0 || result.divergence) {
    result.status = Status::diverge;
    return;
  }
  const std::uint64_t tried = result.cases + result.out_of_domain;
  const bool any_ran = result.cases > 0 || (aim == Aim::given_cases && !result.excused.empty());
  if (aim != Aim::given_cases &&
      (result.cases + result.inconclusive) * 100 < tried * least_percent_compared) {
    result.object(fmt::format("{} of {} cases were out of domain: {}", result.out_of_domain, tried,
                              result.out_of_domain_reason));
  } else if (!result.out_of_domain_reason.empty()) {
    result.notes.push_back("out of domain, for example: " + result.out_of_domain_reason);
  }
  if (!any_ran && result.message.empty()) result.object("no case was compared");

  if (!result.coverage.reach(coverage_floor)) {
    if (aim != Aim::pass) result.left_out = what_ran(result.coverage);
    if (aim == Aim::pass && result.message.empty())
      result.object("only " + what_ran(result.coverage));
  }
  if (aim == Aim::given_cases && result.left_out.empty())
    result.left_out = "only the given cases ran";

  result.status = result.left_out.empty() ? Status::pass : Status::no_divergence;
  if (!result.message.empty()) result.status = Status::inconclusive;
}

Tally::Tally(Pair& pair)
    : result{.name = pair.subject.routine.name, .provenance{name_of(pair.subject.provenance())}},
      pair_(pair) {}

// Boyer and Moore's majority vote: the reason that is left is the one that most cases gave, if
// there is one, and no list of reasons is kept.
void Tally::vote_for_reason(const std::string& reason) {
  if (votes_ == 0) result.out_of_domain_reason = reason;
  votes_ = reason == result.out_of_domain_reason ? votes_ + 1 : votes_ - 1;
}

void Tally::count_other(const Case& values, const Judgement& judgement,
                        const std::filesystem::path* file) {
  const std::string& reason = judgement.reason;
  switch (judgement.verdict) {
    case Verdict::agree: break;
    case Verdict::diverge:
      ++result.cases;
      ++result.diverged;
      break;
    case Verdict::excused: ++result.excused[reason]; break;
    case Verdict::out_of_domain:
      ++result.out_of_domain;
      wasted_blocks_ += judgement.cost;
      vote_for_reason(reason);
      // A case that was kept to guard against something must not stop doing so unnoticed.
      if (file != nullptr && file->extension() == ".case") {
        result.object(fmt::format("{} is not compared, because {}; correct or remove it",
                                  file->string(), reason));
      }
      break;
    case Verdict::inconclusive:
      if (result.inconclusive++ > 0) break;
      result.object(file != nullptr
                        ? fmt::format("{}\non: {}", reason, file->string())
                        : fmt::format("{}\non: {}", reason,
                                      fmt::join(named_values(pair_.schema, values, true), "; ")));
  }
}

bool Tally::gives_up() {
  if (wasted_blocks_ < most_wasted_blocks) return result.inconclusive >= most_inconclusive;
  result.object(fmt::format("gave up after {} cases, because many ran long before {}",
                            result.cases + result.out_of_domain, result.out_of_domain_reason));
  return true;
}

Result& Tally::close() {
  const Routine& routine = pair_.subject.routine;
  if (const Recording* recording = pair_.recording()) {
    result.coverage = recording->coverage;
  } else {
    const Coverage coverage = pair_.coverage();
    result.coverage = coverage.counts();
    for (const std::string& objection : coverage.objections) result.object(objection);
  }
  for (const std::string& objection : pair_.judge.objections()) result.object(objection);
  for (const auto& [address, reason] : routine.library_code) {
    result.notes.push_back(
        fmt::format("not all of the function at {} had to run: {}", address, reason));
  }
  if (!routine.ignored.empty())
    result.notes.push_back(fmt::format("not compared: {}", fmt::join(routine.ignored, ", ")));
  if (routine.coverage_floor < 100) {
    result.notes.push_back(
        fmt::format("passes at {}% coverage: {}", routine.coverage_floor, routine.floor_reason));
  }
  Lines replaced;
  for (const Routine::Call& call : routine.calls) {
    if (call.answer != Routine::Call::Answer::original) replaced.push_back(call.callee->name);
  }
  replaced.append_range(pair_.original->models_used());
  if (!replaced.empty())
    result.notes.push_back(fmt::format("stubbed or modelled: {}", fmt::join(replaced, ", ")));
  if (result.diverged > 0) result.message.clear();
  return result;
}

}  // namespace doppel
