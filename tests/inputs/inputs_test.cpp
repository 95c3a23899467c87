#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "harness/drive/property.hpp"
#include "harness/drive/steering.hpp"
#include "harness/input/generator.hpp"
#include "harness/input/shrink.hpp"

namespace doppel {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;

const Routine& routine(std::string_view name) { return Suite::instance().find(name); }

bool in_domain(const Schema& schema, const Case& values) {
  Case fitted = values;
  schema.normalize(fitted);
  return fitted == values;
}

class Domains : public testing::Test {
 protected:
  [[nodiscard]] std::string shown(std::string_view name, const Case& in) const {
    const Scalar& scalar = *schema.find_scalar(name);
    return scalar.values->format(scalar.get(in));
  }
  [[nodiscard]] long double number(std::string_view name, const Case& in) const {
    const Scalar& scalar = *schema.find_scalar(name);
    return scalar.values->number(scalar.get(in));
  }

  Session session{routine("inputs.domains")};
  const Schema& schema = session.schema();
  Generator generator{session, 1};
  Case values = schema.simplest();
};

TEST_F(Domains, HoldEveryGeneratedCase) {
  generator.for_each_boundary([&](const Case& each) {
    EXPECT_TRUE(in_domain(schema, each));
    return !HasFailure();
  });
  for (std::int32_t turn = 0; turn < 20'000; ++turn) {
    turn % 10 == 0 ? generator.fresh(values) : generator.next(values);
    ASSERT_TRUE(in_domain(schema, values));
    generator.mutate(values);
    ASSERT_TRUE(in_domain(schema, values));
  }
}

TEST_F(Domains, GiveTheSameCasesForTheSameSeed) {
  Generator same(session, 1);
  Generator other(session, 2);
  Case same_values = values;
  Case other_values = values;
  for (std::int32_t turn = 0; turn < 2000; ++turn) {
    generator.next(values);
    same.next(same_values);
    other.next(other_values);
    ASSERT_TRUE(values == same_values);
    ASSERT_FALSE(values == other_values);
  }
}

TEST_F(Domains, AreDrawnAtTheirBoundaries) {
  constexpr std::int32_t draws = 30'000;
  std::map<std::string, std::set<std::string>> seen;
  std::set<std::size_t> lengths;
  std::int32_t usual = 0;
  std::int32_t nulls = 0;
  for (std::int32_t turn = 0; turn < draws; ++turn) {
    generator.next(values);
    for (const char* name : {"level", "angle", "node.wide", "node.ratio", "node.row[39]"}) {
      seen[name].insert(shown(name, values));
    }
    lengths.insert(values.buffers.back().size() / 8);
    usual += std::fabs(number("node.usual", values) - 550) <= 50 ? 1 : 0;
    nulls += number("node", values) == 0 ? 1 : 0;
  }
  const auto expect = [&](const char* name, const std::set<std::string>& wanted) {
    EXPECT_TRUE(std::ranges::includes(seen[name], wanted)) << name;
  };
  expect("level", {"-1000", "-999", "-901", "-900", "7", "123456"});
  expect("angle", {"-0", "0", "nan", "inf", "-inf", "1e-45", "0.1", "2.5", "3.4028235e+38"});
  expect("node.wide", {"-9223372036854775808", "9223372036854775807", "-1"});
  expect("node.ratio", {"-0.25", "1.5"});
  expect("node.row[39]", {"-128", "127"});
  EXPECT_THAT(lengths, IsSupersetOf({2U, 3U, 256U, 300U}));
  EXPECT_GT(usual, draws / 2);
  EXPECT_LT(usual, draws * 9 / 10);
  EXPECT_NEAR(nulls, draws / 32.0, draws / 100.0);
}

TEST_F(Domains, HaveEveryPowerOfTwoAmongTheirBoundaryCases) {
  std::set<long double> seen;
  generator.for_each_boundary([&](const Case& each) {
    seen.insert(number("node.wide", each));
    return true;
  });
  for (std::int32_t exponent = 0; exponent < 63; ++exponent) {
    const long double power = std::ldexp(1.0L, exponent);
    for (const long double near : {power - 1, power, power + 1, -power - 1, -power, 1 - power}) {
      EXPECT_TRUE(seen.contains(near)) << near;
    }
  }
}

TEST_F(Domains, ShrinkToWhatMatters) {
  const auto keeps = [&](const Case& each) {
    EXPECT_TRUE(in_domain(schema, each));
    return number("node.wide", each) > 1000 && number("angle", each) < -2.6L &&
           std::ranges::contains(each.buffers.front(), 'x');
  };
  do generator.fresh(values);
  while (!keeps(values));
  values = shrink(schema, values, keeps);
  EXPECT_EQ(shown("node.wide", values), "1001");
  EXPECT_THAT(shown("angle", values), testing::AnyOf("-3", "-4"));
  EXPECT_EQ(shown("level", values), "7");
  EXPECT_EQ(shown("node.next", values), "0");
  EXPECT_THAT(values.buffers.front(), ElementsAre('x'));
  EXPECT_EQ(values.buffers.back(), schema.simplest().buffers.back());
}

TEST(Generator, TriesAHugeBufferButRarely) {
  const Session session(routine("inputs.huge"));
  Generator generator(session, 1);
  Case longest = session.initial_case();
  generator.for_each_boundary([&](const Case& each) {
    if (each.buffers[0].size() > longest.buffers[0].size()) longest = each;
    return true;
  });
  EXPECT_EQ(longest.buffers[0].size(), 16U << 20);

  const auto is_long = [](const Case& each) { return each.buffers[0].size() >= 1000; };
  Case values = shrink(session.schema(), longest, is_long);
  EXPECT_EQ(values.buffers[0], std::vector<std::uint8_t>(1000));
  std::size_t bytes = 0;
  for (std::int32_t turn = 0; turn < 100'000; ++turn) {
    generator.next(values);
    bytes += values.buffers[0].size();
  }
  EXPECT_LT(bytes / 100'000, 1000U);
}

TEST(Generator, QuietsOnlyTheNumberThatMakesALoopLong) {
  constexpr std::int64_t draws = 50'000;
  Session session(routine("inputs.count_up"));
  Generator generator(session, 1);
  Case values = session.initial_case();
  const Inputs inputs(session.schema(), values);
  std::int64_t blocks = 0;
  std::int64_t large_starts = 0;
  for (std::int64_t turn = 0; turn < draws; ++turn) {
    generator.next(values, session.cost());
    session.run(values);
    blocks += session.cost();
    large_starts += inputs.get<std::uint32_t>("start") + 1000 > 2000 ? 1 : 0;
  }
  EXPECT_LT(blocks / draws, 300);
  EXPECT_GT(large_starts, draws / 4);
}

TEST(Steering, OpensBranchesThatRandomCasesDoNot) {
  for (const char* name : {"inputs.locks", "inputs.archive"}) {
    const CheckResult random = check(routine(name), {}, {.cases = 2000, .driver = check_property});
    EXPECT_LT(random.coverage.directions_covered, random.coverage.directions) << name;
    for (std::uint64_t seed = 1; seed <= 5; ++seed) {
      const CheckResult steered = check(routine(name), {}, {.cases = 0, .seed = seed});
      EXPECT_EQ(steered.status, Status::pass) << name << ": " << steered.message;
    }
  }
}

TEST(Steering, FollowsThePortsComparisons) {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    EXPECT_EQ(check(routine("inputs.back_door"), {}, {.cases = 0, .seed = seed}).status,
              Status::diverge);
  }
}

TEST(Steering, SaysWhatABranchCompared) {
  Session session(routine("inputs.archive"));
  Random random(1);
  Steering steering(session, random);
  Case values = session.initial_case();
  values.buffers[0].resize(6);
  EXPECT_EQ(steering.compared_at(values, 0x401151), "18 with 2331");
  EXPECT_EQ(steering.compared_at(values, 0x401159), "");
}

TEST(Property, IsInconclusiveWhenMostCasesAreOutOfDomain) {
  const CheckResult result =
      check(routine("inputs.load"), {}, {.cases = 200, .driver = check_property});
  EXPECT_EQ(result.status, Status::inconclusive);
  EXPECT_THAT(result.message, HasSubstr("out of domain"));
}

}  // namespace
}  // namespace doppel
