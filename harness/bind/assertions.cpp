#include "doppel/internal/assertions.hpp"

#include "harness/bind/project.hpp"
#include "harness/drive/property.hpp"
#include "harness/explain/divergence.hpp"
#include "harness/store/case_file.hpp"

namespace doppel::internal {
namespace {

/// A test program's, which keeps its binaries from one assertion to the next.
const Project& test_project() {
  static const Project project(registered_suite());
  return project;
}

}  // namespace

Assertion try_case(std::string_view routine, std::string_view inputs) {
  try {
    Pair pair(test_project().subject(routine));
    const Case values = parse_case(pair.world, inputs, routine).values;
    const Judgement judgement = pair.judge(values);
    if (const Lines objections = pair.judge.objections();
        judgement.agrees() && !objections.empty()) {
      return {false, fmt::format("{}: inconclusive: {}", routine, objections.front())};
    }
    if (judgement.agrees()) return {true, fmt::format("{} agrees", routine)};
    if (!judgement.diverges()) {
      return {false,
              fmt::format("{}: {}: {}", routine, name_of(judgement.verdict), judgement.reason)};
    }
    return {false,
            fmt::format("{} diverges\n{}", routine, format_divergence(explain(pair, values)))};
  } catch (const Error& error) {
    return {false, error.what()};
  }
}

Assertion try_property(std::string_view routine, std::uint64_t cases, std::uint64_t seed) {
  try {
    const Result result = check(test_project().subject(routine),
                                {.cases = cases, .seed = seed, .run_random = run_as_property});
    return {result.status == Status::pass,
            fmt::format(
                "{}: {} after {} cases with seed {}\n{}", routine, result.verdict(), result.cases,
                seed, result.divergence ? format_divergence(*result.divergence) : result.message)};
  } catch (const Error& error) {
    return {false, error.what()};
  }
}

std::vector<std::string> routines_in(const std::string& pattern) {
  try {
    std::vector<std::string> names;
    for (const Routine* routine : registered_suite().select({pattern}))
      names.push_back(routine->name);
    return names;
  } catch (const Error&) {
    return {pattern};
  }
}

}  // namespace doppel::internal
