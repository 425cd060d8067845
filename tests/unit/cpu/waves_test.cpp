#include "cpu/waves.h"

#include <gtest/gtest.h>

namespace ferrule::cpu {
namespace {

using Indices = std::vector<size_t>;

TEST(Waves, StepsOfAboutEqualCostRunSideBySideTheLongestFirst) {
  EXPECT_EQ(side_by_side({{0, 9e6}, {1, 1e7}, {2, 8e6}}, 2), (Indices{1, 0, 2}));
  EXPECT_EQ(side_by_side({{0, 9e6}, {1, 1e7}}, 16), (Indices{1, 0}));
}

TEST(Waves, AStepThatTheOthersWouldWaitForKeepsAllTheThreads) {
  EXPECT_EQ(side_by_side({{0, 2e6}, {1, 9e7}, {2, 3e6}}, 2), (Indices{2, 0}));
  EXPECT_EQ(side_by_side({{0, 1e6}, {1, 9e6}}, 2), Indices());
}

TEST(Waves, TinyStepsAndSingleThreadsTakeTurns) {
  EXPECT_EQ(side_by_side({{0, 100}, {1, 100}}, 2), Indices());
  EXPECT_EQ(side_by_side({{0, 1e7}, {1, 1e7}}, 1), Indices());
}

}  // namespace
}  // namespace ferrule::cpu
