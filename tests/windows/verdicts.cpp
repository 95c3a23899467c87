#include <gmock/gmock.h>

#include "harness/drive/check.hpp"
#include "tests/subjects.hpp"

namespace doppel {
namespace {

Result checked(std::string_view name) { return check(subject_named(name), {.cases = 2000}); }

TEST(Conventions, OfRightPortsPass) {
  const std::vector<const Routine*> routines = registered_suite().select({"right"});
  EXPECT_EQ(routines.size(), 8);
  for (const Routine* routine : routines) {
    const Result result = checked(routine->name);
    EXPECT_EQ(result.status, Status::pass) << routine->name << ": " << result.message;
  }
}

TEST(Conventions, DoNotHideAWrongPort) {
  EXPECT_EQ(checked("wrong.constructor").status, Status::diverge);
  EXPECT_EQ(checked("wrong.ftol_of_double").status, Status::diverge);
}

TEST(Conventions, UsingWhatLiesPastTheArgumentsIsAWrongBinding) {
  for (const char* name : {"bad.uses_past_double", "bad.lacks_pointer"}) {
    const Result result = checked(name);
    EXPECT_EQ(result.status, Status::inconclusive) << name;
    EXPECT_THAT(result.message, testing::HasSubstr("give the port another parameter")) << name;
  }
}

}  // namespace
}  // namespace doppel
