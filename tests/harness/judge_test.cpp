#include <gmock/gmock.h>

#include <csignal>

#include "harness/judge/pass_rule.hpp"
#include "harness/store/case_file.hpp"
#include "tests/subjects.hpp"

namespace doppel {
namespace {

TEST(Judge, ComparesTwoEmulatedSides) {
  Pair pair(subject_named("declared.faults"));
  EmulatedSide second(pair.world, pair.calls, *pair.subject.image,
                      pair.subject.original.fpu_control);
  Judge judge(pair.world, pair.calls, *pair.original, second);
  const Case values = parse_case(pair.world, "arg1 = 7", "the test").values;
  const Judgement before = judge(values);

  // mov eax, 100 becomes mov eax, 70.
  second.mutate(pair.entry, std::array<std::uint8_t, 5>{0xB8, 70});
  const Judgement after = judge(values);
  EXPECT_TRUE(before.agrees());
  ASSERT_TRUE(after.diverges());
  EXPECT_EQ(after.difference().original, "14");
  EXPECT_EQ(after.difference().port, "10");
}

TEST(PassRule, GivesAgreeOnlyWhenAllOfItHolds) {
  const auto verdict = [](Result result, Aim aim) {
    decide(result, aim);
    return result.verdict();
  };
  const CoverageCounts all{6, 6, 2, 2};
  EXPECT_EQ(verdict({.cases = 9, .coverage = all}, Aim::pass), "agree");
  EXPECT_EQ(verdict({.cases = 9, .coverage = all}, Aim::search), "agree");
  EXPECT_EQ(verdict({.cases = 9, .coverage = all}, Aim::given_cases),
            "no divergence; only the given cases ran");
  EXPECT_EQ(verdict({.cases = 9, .coverage = {6, 5, 2, 1}}, Aim::pass), "inconclusive");
  EXPECT_EQ(verdict({.cases = 9, .coverage = {6, 5, 2, 1}}, Aim::search),
            "no divergence; 5 of 6 instructions ran");
  EXPECT_EQ(verdict({.cases = 9, .out_of_domain = 999, .coverage = all}, Aim::search),
            "inconclusive");
  EXPECT_EQ(verdict({.coverage = all}, Aim::given_cases), "inconclusive");
}

TEST(Death, IsThePortsOnlyIfThePortWasRunningBothTimes) {
  const auto status = [](bool in_port, std::int32_t deaths) {
    const auto left = make_shared_with_children<std::int32_t>();
    *left = deaths;
    const ChildResult child = run_in_child([&] {
      *port_is_running = in_port;
      if ((*left)-- > 0) std::raise(SIGKILL);
      return std::string();
    });
    EXPECT_EQ(child.text, "was killed by SIGKILL");
    return failure_of("routine", child).status;
  };
  EXPECT_EQ(status(true, 2), Status::diverge);
  EXPECT_EQ(status(true, 1), Status::error);
  EXPECT_EQ(status(false, 2), Status::error);
}

}  // namespace
}  // namespace doppel
