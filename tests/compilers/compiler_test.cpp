#include <gmock/gmock.h>

#include <doppel/gtest.hpp>

#include "tests/cli/run.hpp"

namespace doppel::test {
namespace {

using testing::HasSubstr;

TEST(EitherCompiler, NamesArgumentsAfterTheirStructs) {
  EXPECT_TRUE(agrees("inputs.names",
                     "small_map.cells[2] = 1; boxed.value.cells[0] = 2; local_point.x = 3"));
}

TEST(EitherCompiler, SeesAFloatThatDoesNotFitAnInteger) {
  EXPECT_TRUE(agrees("inputs.wide_cast", "arg1 = 2e9"));
  EXPECT_THAT(agrees("inputs.wide_cast", "arg1 = 3e9").message(),
              HasSubstr("a float does not fit"));
}

TEST(EitherCompiler, FuzzesAlongThePortsOwnEdges) {
  const std::string suite = DOPPEL_BINARY_DIR "/tests/bin/portable";
  const TemporaryFolder folder;
  const std::vector<std::string> files{"DOPPEL_CORPUS=" + folder / "",
                                       "XDG_CACHE_HOME=" + folder / "cache"};
  ASSERT_EQ(run({suite, "check", "inputs.maze"}, files).code, 0) << "check is not meant to find it";
  // Each run takes up the seeds of the one before.
  Ran ran;
  for (std::int32_t seed = 1; seed <= 30 && ran.code == 0; ++seed) {
    ran = run({suite, "fuzz", "inputs.maze", "--time", "2", "--jobs", "1", "--seed",
               std::to_string(seed)},
              files);
  }
  EXPECT_EQ(ran.code, 1) << ran;
  EXPECT_THAT(ran.out, HasSubstr("result differs"));
}

}  // namespace
}  // namespace doppel::test
