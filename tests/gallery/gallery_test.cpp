#include <gmock/gmock.h>

#include <doppel/gtest.hpp>

#include "harness/drive/property.hpp"
#include "tests/subjects.hpp"

namespace doppel {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::uint64_t seeds = 10;

Result run(std::string_view routine, const CheckOptions& options = {}) {
  return check(subject_named(routine), options);
}

struct Mistake {
  std::string name;
  std::string differs;
  std::string instruction;  ///< The start of the one that the report names.
};

void PrintTo(const Mistake& mistake, std::ostream* out) { *out << mistake.name; }

class Gallery : public testing::TestWithParam<Mistake> {};

TEST_P(Gallery, IsFoundOnEverySeed) {
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    const Result result = run("faulty." + GetParam().name, {.seed = seed});
    ASSERT_EQ(result.status, Status::diverge) << "seed " << seed << ": " << result.message;
    EXPECT_THAT(result.divergence->name, HasSubstr(GetParam().differs));
    EXPECT_THAT(result.divergence->instruction, HasSubstr(GetParam().instruction));
    EXPECT_LT(result.seconds, 10);
  }
}

TEST_P(Gallery, PassesOnceFixed) {
  const Result result = run("right." + GetParam().name);
  EXPECT_EQ(result.status, Status::pass)
      << result.message << (result.divergence ? format_divergence(*result.divergence) : "");
}

INSTANTIATE_TEST_SUITE_P(
    , Gallery,
    testing::Values(Mistake{"shift", "result", "sar"}, Mistake{"unsigned_field", "result", "shr"},
                    Mistake{"mask", "result", "and"}, Mistake{"abs_of_seed", "result", "idiv"},
                    Mistake{"cast", "result", "fistp"}, Mistake{"ties", "result", "fistp"},
                    Mistake{"precision", "result", "fistp"}, Mistake{"constant", "result", "fdiv"},
                    Mistake{"call_order", "call 3", "movzx"},
                    Mistake{"dropped_call", "call 1", "jne"},
                    Mistake{"extension", "call 1", "movsx"}),
    testing::PrintToStringParamName());

TEST(Garbage, IsNeitherAPassNorThePortsFault) {
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    const Result result = run("faulty.uninitialised", {.seed = seed});
    EXPECT_EQ(result.status, Status::inconclusive);
    EXPECT_THAT(result.message,
                AllOf(HasSubstr("depends on garbage"), HasSubstr("mov eax, dword ptr [esp]")));
  }
}

TEST(Garbage, PassesOnceDeclared) {
  const Result result = run("right.uninitialised", {.cases = 10'000});
  EXPECT_EQ(result.status, Status::pass) << result.message;
  EXPECT_EQ(result.excused.size(), 1U);
}

TEST(Steering, FindsTheOneSeedWhoseSuccessorHasNoOpposite) {
  const Result result = run("faulty.abs_of_seed", {.cases = 0});
  ASSERT_TRUE(result.divergence);
  EXPECT_THAT(result.divergence->inputs, Contains("seed = 1457187811"));
}

TEST(NamedCase, SucceedsOnlyOnAnAgreement) {
  EXPECT_TRUE(agrees("right.mask", "direction = 0; turns = -1"));
  EXPECT_TRUE(agrees("faulty.mask", "direction = 0\nturns = 1"));
  const auto failure = [](std::string_view routine, std::string_view inputs) -> std::string {
    const testing::AssertionResult result = agrees(routine, inputs);
    return result ? "" : result.message();
  };
  EXPECT_THAT(failure("faulty.mask", "direction = 0; turns = -1"), HasSubstr("diverges"));
  EXPECT_THAT(failure("faulty.uninitialised", "base = 1; weapon = 3"), HasSubstr("garbage"));
  EXPECT_THAT(failure("right.uninitialised", "base = 1; weapon = 3"), HasSubstr("as declared"));
  EXPECT_THAT(failure("right.mask", "direction = 0; tunrs = 1"), HasSubstr("tunrs"));
  EXPECT_THAT(failure("right.mosk", ""), HasSubstr("right.mask"));
}

DOPPEL_PROPERTIES(RightPort, "right.c*");

TEST(Property, ShrinksWhatItFinds) {
  for (std::uint64_t seed = 1; seed <= seeds; ++seed) {
    const CheckOptions options{.seed = seed, .run_random = run_as_property};
    const Result shift = run("faulty.shift", options);
    ASSERT_TRUE(shift.divergence);
    EXPECT_THAT(shift.divergence->inputs, ElementsAre("position = -1"));
    const Result ties = run("faulty.ties", options);
    ASSERT_TRUE(ties.divergence);
    EXPECT_THAT(ties.divergence->inputs, ElementsAre("position = 0.5"));
  }
}

TEST(Property, NeedsCasesThatWereCompared) {
  EXPECT_FALSE(agrees_on_random_cases("right.shift", 0));
  EXPECT_FALSE(agrees_on_random_cases("faulty.uninitialised"));
  EXPECT_FALSE(agrees_on_random_cases("right.nothing"));
}

}  // namespace
}  // namespace doppel
