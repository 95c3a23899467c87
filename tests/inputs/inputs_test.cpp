#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "harness/drive/property.hpp"
#include "harness/judge/pair.hpp"
#include "harness/search/generator.hpp"
#include "harness/search/shrink.hpp"
#include "harness/search/steering.hpp"
#include "tests/subjects.hpp"

namespace doppel {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::optional<std::int64_t> no_cost = 0;
using testing::IsSupersetOf;

bool in_domain(const Schema& schema, const Case& values) {
  Case fitted = values;
  schema.normalize(fitted);
  return fitted == values;
}

class Domains : public testing::Test {
 protected:
  [[nodiscard]] std::string shown(std::string_view name, const Case& in) const {
    const Scalar& scalar = *schema.find_scalar(name);
    return scalar.numbers->format(scalar.get(in));
  }
  [[nodiscard]] long double number(std::string_view name, const Case& in) const {
    const Scalar& scalar = *schema.find_scalar(name);
    return scalar.numbers->number(scalar.get(in));
  }

  Pair pair{subject_named("inputs.domains")};
  const Schema& schema = pair.schema;
  Generator generator{pair, 1};
  Case values = schema.simplest();
};

TEST_F(Domains, HoldEveryGeneratedCase) {
  generator.for_each_boundary([&](const Case& each) {
    EXPECT_TRUE(in_domain(schema, each));
    return HasFailure() ? std::nullopt : no_cost;
  });
  for (std::int32_t turn = 0; turn < 20'000; ++turn) {
    turn % 10 == 0 ? generator.fresh(values) : generator.next(values);
    ASSERT_TRUE(in_domain(schema, values));
    generator.mutate(values);
    ASSERT_TRUE(in_domain(schema, values));
  }
}

TEST_F(Domains, GiveTheSameCasesForTheSameSeed) {
  Generator same(pair, 1);
  Generator other(pair, 2);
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
    return no_cost;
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
  const Pair pair(subject_named("inputs.huge"));
  Generator generator(pair, 1);
  Case longest = pair.world.initial_case();
  generator.for_each_boundary([&](const Case& each) {
    if (each.buffers[0].size() > longest.buffers[0].size()) longest = each;
    return no_cost;
  });
  EXPECT_EQ(longest.buffers[0].size(), 16U << 20);

  const auto is_long = [](const Case& each) { return each.buffers[0].size() >= 1000; };
  Case values = shrink(pair.schema, longest, is_long);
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
  Pair pair(subject_named("inputs.count_up"));
  Generator generator(pair, 1);
  Case values = pair.world.initial_case();
  const Inputs inputs(pair.schema, values);
  std::int64_t cost = 0;
  std::int64_t blocks = 0;
  std::int64_t large_starts = 0;
  for (std::int64_t turn = 0; turn < draws; ++turn) {
    generator.next(values, cost);
    blocks += cost = pair.judge(values).cost;
    large_starts += inputs.get<std::uint32_t>("start") + 1000 > 2000 ? 1 : 0;
  }
  EXPECT_LT(blocks / draws, 300);
  EXPECT_GT(large_starts, draws / 4);
}

TEST(Steering, OpensBranchesThatRandomCasesDoNot) {
  for (const char* name : {"inputs.locks", "inputs.archive"}) {
    Pair pair(subject_named(name));
    Generator generator(pair, 1);
    Case values = pair.world.initial_case();
    for (std::int32_t turn = 0; turn < 2000; ++turn) {
      generator.next(values);
      pair.judge(values);
    }
    EXPECT_FALSE(pair.coverage().not_taken.empty()) << name;
    for (std::uint64_t seed = 1; seed <= 5; ++seed) {
      const Result steered = check(subject_named(name), {.cases = 0, .seed = seed});
      EXPECT_EQ(steered.status, Status::pass) << name << ": " << steered.message;
    }
  }
}

TEST(Steering, FollowsThePortsComparisons) {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    EXPECT_EQ(check(subject_named("inputs.back_door"), {.cases = 0, .seed = seed}).status,
              Status::diverge);
  }
}

TEST(Steering, SaysWhatABranchCompared) {
  Pair pair(subject_named("inputs.archive"));
  Random random(1);
  Steering steering(pair, random);
  Case values = pair.world.initial_case();
  values.buffers[0].resize(6);
  EXPECT_EQ(steering.compared_at(values, 0x401151), "18 with 2331");
  EXPECT_EQ(steering.compared_at(values, 0x401159), "");
}

TEST(Property, IsInconclusiveWhenMostCasesAreOutOfDomain) {
  const Result result =
      check(subject_named("inputs.load"), {.cases = 200, .run_random = run_as_property});
  EXPECT_EQ(result.status, Status::inconclusive);
  EXPECT_THAT(result.message, HasSubstr("out of domain"));
}

}  // namespace
}  // namespace doppel
