// The sign edges of the mmo routines: each case is compared with the original, and has the value
// that the disassembly gives.

#include <fmt/format.h>

#include <doppel/gtest.hpp>
#include <memory>

#include "ports/mmo/angle.hpp"
#include "ports/mmo/world.hpp"

namespace mmo {
namespace {

using doppel::agrees;

/// A step east, where the direction is exactly `unit`, in a scene of 2 by 2 maps.
testing::AssertionResult step_agrees(std::int32_t x, std::int32_t step, std::int32_t unit = 1,
                                     std::int32_t columns = 2) {
  return agrees("mmo.move_step",
                fmt::format("angle = 0; step = {}; table[64] = {}; actor.x = {}; actor.y = 5;"
                            "actor.scene.columns = {}; actor.scene.rows = 2",
                            step, unit, x, columns));
}

TEST(MmoAngle, NegativeAnglesWrapToAWholeTurn) {
  for (const std::int32_t angle : {-1, -63, -64, -65, -128, -129, -255, -256, -257}) {
    EXPECT_TRUE(agrees("mmo.angle", fmt::format("angle = {}", angle)));
  }
  EXPECT_EQ(sine(-1), -101);
  EXPECT_EQ(sine(-64), -4096);
}

TEST(MmoAngle, TheMostNegativeAngleIsZero) {
  EXPECT_TRUE(agrees("mmo.angle", "angle = -2147483648; table[0] = 77"));
  EXPECT_TRUE(
      agrees("mmo.move_step",
             "angle = -2147483648; step = 9; actor.scene.columns = 1; actor.scene.rows = 1"));
  EXPECT_EQ(sine(INT32_MIN), 0);
  EXPECT_EQ(cosine(INT32_MIN), 4096);
}

TEST(MmoAngle, NegatingTheMostNegativeEntryWraps) {
  EXPECT_TRUE(agrees("mmo.angle", "angle = 129; table[1] = -2147483648"));
}

TEST(MmoMoveStep, ANegativeProductRoundsTowardZero) {
  EXPECT_TRUE(step_agrees(100, -1));
  EXPECT_TRUE(step_agrees(100, -4097));
  EXPECT_TRUE(step_agrees(0, -4095));
}

TEST(MmoMoveStep, AProductJustShortOfAMultipleOf4096DoesNotReachIt) {
  for (const std::int32_t step : {4095, 4096, 8191, -4095, -4096, -8191})
    EXPECT_TRUE(step_agrees(100, step));
}

TEST(MmoMoveStep, ProductsAndSumsWrap) {
  EXPECT_TRUE(step_agrees(100, 0x100001, 4096));
  EXPECT_TRUE(step_agrees(100, INT32_MIN, -1));
  EXPECT_TRUE(step_agrees(INT32_MAX, 4096));
}

TEST(MmoMoveStep, NegativeCoordinatesAreOutside) {
  for (const std::int32_t x : {-1, -31, -32, -33, -2048}) EXPECT_TRUE(step_agrees(x, 0));
}

TEST(MmoMoveStep, TheExactMapEdgeIsOutside) {
  for (const std::int32_t x : {0, 4095, 4096, 4097}) EXPECT_TRUE(step_agrees(x, 0));
}

TEST(MmoMoveStep, AMapSizeWhoseShiftOverflowsWraps) {
  EXPECT_TRUE(step_agrees(0, 0, 1, 0x100000));
  EXPECT_TRUE(step_agrees(2047, 0, 1, 0x200001));
  EXPECT_TRUE(step_agrees(2048, 0, 1, 0x200001));
}

TEST(MmoCellSplit, NegativeCoordinatesRoundTowardZero) {
  for (const auto [point, map, cell] : std::initializer_list<std::array<std::int32_t, 3>>{
           {-1, 0, 0}, {-31, 0, 0}, {-32, 0, -1}, {-33, 0, -1}, {-2047, 0, -63}, {-2048, -1, 0}}) {
    EXPECT_TRUE(agrees("mmo.cell_split", fmt::format("x = {0}; y = {0}", point)));
    EXPECT_EQ(split_coordinate(point).map, map);
    EXPECT_EQ(split_coordinate(point).cell, cell);
  }
}

TEST(MmoSmallMap, BoundsAreSignedAndExcludeTheEdge) {
  const auto scene = std::make_unique<Scene>(Scene{.columns = 3, .rows = 3});
  scene->small_maps.fill(doppel::ptr<SmallMap>(doppel::Address{0x1000}));
  for (const std::int32_t x : {INT32_MIN, -1, 0, 2, 3}) {
    EXPECT_TRUE(agrees("mmo.small_map",
                       fmt::format("scene.columns = 3; scene.rows = 3; x = {0}; y = {0}", x)));
    EXPECT_EQ(static_cast<bool>(small_map_at(*scene, x, 0)), x == 0 || x == 2);
  }
}

DOPPEL_PROPERTIES(MmoProperty, "mmo");

}  // namespace
}  // namespace mmo
