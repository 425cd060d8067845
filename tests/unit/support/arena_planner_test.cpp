#include "support/arena_planner.h"

#include <gtest/gtest.h>

#include <random>

namespace ferrule {
namespace {

TEST(ArenaPlanner, AChainNeedsTwoBlocks) {
  std::vector<Lifetime> chain;
  for (size_t step = 0; step < 10; ++step) {
    chain.push_back({.bytes = 1024, .first = step, .last = step + 1});
  }
  EXPECT_EQ(plan_arena(chain, 64).bytes, 2048U);
}

TEST(ArenaPlanner, BlocksInUseTogetherNeverOverlap) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Lifetime> blocks;
    for (size_t step = 0; step < 40; step += random() % 2) {
      blocks.push_back({.bytes = random() % 2000, .first = step, .last = step + random() % 8});
    }
    const ArenaPlan plan = plan_arena(blocks, 64);
    for (size_t a = 0; a < blocks.size(); ++a) {
      ASSERT_EQ(plan.offsets[a] % 64, 0U);
      ASSERT_LE(plan.offsets[a] + blocks[a].bytes, plan.bytes);
      for (size_t b = a + 1; b < blocks.size() && blocks[b].first <= blocks[a].last; ++b) {
        ASSERT_TRUE(plan.offsets[a] + blocks[a].bytes <= plan.offsets[b] ||
                    plan.offsets[b] + blocks[b].bytes <= plan.offsets[a]);
      }
    }
  }
}

}  // namespace
}  // namespace ferrule
