#include <gmock/gmock.h>

#include "harness/drive/check.hpp"
#include "tests/subjects.hpp"

namespace doppel {
namespace {

using testing::HasSubstr;

Result checked(std::string_view name) {
  try {
    return check(subject_named(name), {.cases = 5000});
  } catch (const Error& error) {
    return {.message = error.what()};
  }
}

TEST(Features, RightPortsPass) {
  for (const Routine* routine : registered_suite().select({"right", "single", "declared"})) {
    const Result result = checked(routine->name);
    EXPECT_EQ(result.status, Status::pass)
        << routine->name << ": " << result.message << '\n'
        << (result.divergence ? format_divergence(*result.divergence) : "");
  }
}

TEST(Features, WrongPortsAreCaught) {
  const std::vector<const Routine*> routines = registered_suite().select({"wrong"});
  EXPECT_GE(routines.size(), 30);
  for (const Routine* routine : routines) {
    const Result result = checked(routine->name);
    EXPECT_EQ(result.status, Status::diverge) << routine->name << ": " << result.message;
  }
}

TEST(Features, WhatWasNotComparedIsCounted) {
  EXPECT_GT(checked("declared.faults").out_of_domain, 0);
  EXPECT_GT(checked("declared.difference").excused["1 is special"], 0);
  EXPECT_THAT(checked("declared.floor").notes,
              testing::Contains(HasSubstr("50% coverage: 99 is never seen")));
  EXPECT_THAT(checked("right.strings_and_maths").notes,
              testing::Contains(HasSubstr("sqrt, strlen")));
}

struct Mistake {
  const char* routine;
  Status status;
  const char* message;
};

TEST(Mistakes, NeitherPassNorBlameThePortAndNameTheFix) {
  using enum Status;
  for (const auto& [routine, status, message] : std::initializer_list<Mistake>{
           {"bad.convention", inconclusive, "it is likely stdcall"},
           {"bad.too_few", inconclusive, "give the port another parameter"},
           {"bad.saved_register", inconclusive, "declare .clobbers(ebx)"},
           {"bad.float_result", inconclusive, "make the port return float or double"},
           {"bad.small_struct", inconclusive, "enlarge it"},
           {"bad.input_name", error, "did you mean width?"},
           {"bad.wide_range", error, "fix the range"},
           {"bad.not_code", error, "0x440000"},
           {"bad.import", inconclusive, "named(\"getenv\")"},
           {"bad.undeclared_callee", inconclusive, "add .stub(print)"},
           {"bad.forbidden", inconclusive, "called the RNG"},
           {"bad.garbage_local", inconclusive, "read by `mov eax, dword ptr [esp + 4]`"},
           {"bad.garbage_branch", inconclusive, "read by `test esi, esi`"},
           {"bad.approximation", inconclusive, "differs between CPUs"},
           {"bad.missing_code", inconclusive, "missing code"},
           {"bad.always_faults", inconclusive, "out of domain: the original read unmapped memory"},
           {"bad.endless", inconclusive, "used up its budget"},
           {"bad.uncovered", inconclusive, "with 99"},
           {"bad.reachable", inconclusive, "declared unreachable (a guess)"},
           {"pinned.hash", error, "use that version of the file"},
           {"absent.file", error, "give --exe absent=PATH"},
       }) {
    const Result result = checked(routine);
    EXPECT_EQ(result.status, status) << routine;
    EXPECT_THAT(result.message, HasSubstr(message)) << routine;
  }
}

}  // namespace
}  // namespace doppel
