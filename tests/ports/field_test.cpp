#include "ports/field/field.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "tests/ports/stand_in.hpp"

namespace field {
namespace {

using enum Direction;

/// An empty map of 10 by 8 tiles, and an actor of 2 by 3. Each step is also tried on the stand-in,
/// where the map's cells are noise.
class Field : public testing::Test {
 protected:
  void SetUp() override {
    map = {.width = 10, .height = 8};
    cast = {};
    trail = {};
  }

  Obstacle obstacle_at(Tile tile, Direction direction) {
    actor.tile = tile;
    expect_agreement("field.collision", fmt::format("direction = {}", fmt::underlying(direction)));
    return find_obstacle(actor, direction);
  }

  Tile walk(Tile tile, Direction direction) {
    actor.tile = tile;
    input_mask = bit(direction);
    expect_agreement("field.step", fmt::format("input_mask = {}", input_mask));
    step(actor);
    return actor.tile;
  }

  void expect_agreement(const char* routine, const std::string& line) const {
    const std::string text = fmt::format(
        "map.width = {}\nmap.height = {}\nactor.tile.x = {}\nactor.tile.y = {}\n"
        "actor.width = {}\nactor.height = {}\nactor.flags = {}\n{}",
        map.width, map.height, actor.tile.x, actor.tile.y, actor.width, actor.height, actor.flags,
        line);
    EXPECT_TRUE(agrees_with_stand_in(routine, text)) << text;
  }

  Actor actor{.width = 2, .height = 3};
};

TEST_F(Field, TheFootprintMayTouchEachEdge) {
  EXPECT_EQ(obstacle_at({4, 1}, up), Obstacle::none);
  EXPECT_EQ(obstacle_at({1, 4}, left), Obstacle::none);
  EXPECT_EQ(obstacle_at({7, 4}, right), Obstacle::none);
  EXPECT_EQ(obstacle_at({4, 4}, down), Obstacle::none);
}

TEST_F(Field, TheFootprintMayNotCrossAnyEdge) {
  EXPECT_EQ(obstacle_at({4, 0}, up), Obstacle::map_edge);
  EXPECT_EQ(obstacle_at({0, 4}, left), Obstacle::map_edge);
  EXPECT_EQ(obstacle_at({8, 4}, right), Obstacle::map_edge);
  EXPECT_EQ(obstacle_at({4, 5}, down), Obstacle::map_edge);
}

TEST_F(Field, TheLastCellOfTheLargestMapCounts) {
  map = {.width = Map::max_side, .height = Map::max_side};
  map.cells.back() = bit(right);
  EXPECT_EQ(obstacle_at({61, 61}, right), Obstacle::wall);
  EXPECT_EQ(obstacle_at({62, 60}, down), Obstacle::none);
}

TEST_F(Field, ABlockedActorTurnsAndLeavesNoTrail) {
  actor.flags = Actor::leader;
  EXPECT_EQ(walk({0, 0}, left), (Tile{0, 0}));
  EXPECT_EQ(actor.facing, left);
  EXPECT_EQ(trail.cursor, 0U);
}

TEST_F(Field, AGhostWrapsAtSixteenBits) {
  actor.flags = Actor::ghost;
  EXPECT_EQ(walk({0, 0}, left), (Tile{65535, 0}));
  EXPECT_EQ(walk({0, 0}, up), (Tile{0, 65535}));
  EXPECT_EQ(walk({65535, 7}, right), (Tile{0, 7}));
  EXPECT_EQ(walk({32767, 7}, right), (Tile{32768, 7}));
}

TEST_F(Field, AnActorWrapsOnToTheMapButItsFootprintDoesNot) {
  EXPECT_EQ(walk({65535, 0}, right), (Tile{0, 0}));
  EXPECT_EQ(walk({0, 65535}, down), (Tile{0, 0}));
  EXPECT_EQ(obstacle_at({65534, 0}, right), Obstacle::map_edge);
}

TEST_F(Field, TheTrailIsARing) {
  actor.flags = Actor::leader;
  trail.cursor = Trail::length - 1;
  EXPECT_EQ(walk({3, 2}, right), (Tile{4, 2}));
  EXPECT_EQ(trail.cursor, 0U);
  EXPECT_EQ((Tile{trail.x[0], trail.y[0]}), (Tile{3, 2}));
  EXPECT_EQ(trail.direction[0], right);
}

}  // namespace
}  // namespace field
