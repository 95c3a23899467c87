#include "doppel/internal/assertions.hpp"

#include "harness/drive/property.hpp"
#include "harness/store/case_file.hpp"

namespace doppel::internal {

Finding try_case(std::string_view routine, std::string_view inputs) {
  try {
    Session session(Suite::instance().find(routine));
    const Case values = parse_case(session, inputs, routine).values;
    const Verdict verdict = session.run(values);
    if (verdict == Verdict::agree) return {true, fmt::format("{} agrees", routine)};
    if (verdict != Verdict::diverge) {
      return {false, fmt::format("{}: {}: {}", routine, name_of(verdict), session.reason())};
    }
    return {false,
            fmt::format("{} diverges\n{}", routine, format_divergence(explain(session, values)))};
  } catch (const Error& error) {
    return {false, error.what()};
  }
}

Finding try_property(std::string_view routine, std::uint64_t cases, std::uint64_t seed) {
  try {
    const CheckResult result = check(Suite::instance().find(routine), {},
                                     {.cases = cases, .seed = seed, .driver = check_property});
    return {
        result.status == Status::pass,
        fmt::format("{}: {} after {} cases with seed {}\n{}", routine, name_of(result.status),
                    result.cases, seed,
                    result.divergence ? format_divergence(*result.divergence) : result.message)};
  } catch (const Error& error) {
    return {false, error.what()};
  }
}

std::vector<std::string> routines_in(const std::string& pattern) {
  try {
    std::vector<std::string> names;
    for (const Routine* routine : Suite::instance().select({pattern}))
      names.push_back(routine->name);
    return names;
  } catch (const Error&) {
    return {pattern};
  }
}

}  // namespace doppel::internal
