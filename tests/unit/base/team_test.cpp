#include "base/team.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>
#include <vector>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/system.h"
#include "base/thread_pool.h"

namespace ferrule {
namespace {

TEST(Team, RunsEveryChunkOnceAndNeverSharesASeat) {
  ThreadPool pool(4);
  std::atomic<int> faults = 0;
  const auto caller = [&](int limit) {
    for (int chunks = 0; chunks < 300; ++chunks) {
      Team team(pool, limit);
      std::vector<std::atomic<int>> visits(chunks);
      std::vector<std::atomic<bool>> seated(team.size());
      team.for_each(chunks, [&](int64_t chunk, int seat) {
        faults += seated.at(seat).exchange(true) ? 1 : 0;
        ++visits[chunk];
        seated.at(seat) = false;
      });
      for (const auto& count : visits) {
        faults += count == 1 ? 0 : 1;
      }
    }
  };
  {
    std::vector<std::jthread> callers;
    for (const int limit : {0, 2, 3, 0, 2, 1}) {
      callers.emplace_back(caller, limit);
    }
  }
  EXPECT_EQ(faults, 0);
}

TEST(Team, WakesAWorkerThatHasGoneToSleep) {
  ThreadPool pool(2);
  for (int round = 0; round < 20; ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    Team team(pool);
    std::atomic<int> arrived = 0;
    std::vector<int64_t> threads(2);
    team.for_each(2, [&](int64_t chunk, int /*seat*/) {
      threads[chunk] = thread_id();
      ++arrived;
      for (int wait = 0; arrived < 2 && wait < 5000; ++wait) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    });
    ASSERT_NE(threads[0], threads[1]);
  }
}

TEST(Team, RangesCoverTheItemsExactly) {
  ThreadPool pool(3);
  Team team(pool);
  for (const int64_t count : {0, 1, 7, 1000, 100'003}) {
    for (const int64_t cost : {0, 1, 100, 1 << 30}) {
      std::vector<int> visits(count);
      team.for_range(count, cost, [&](int64_t begin, int64_t end) {
        for (int64_t item = begin; item < end; ++item) {
          ++visits[item];
        }
      });
      EXPECT_EQ(visits, std::vector<int>(count, 1));
    }
  }
}

TEST(Team, RethrowsAndStaysUsable) {
  ThreadPool pool(3);
  Team team(pool);
  const auto failing = [](int64_t chunk, int /*seat*/) { require(chunk != 40, "chunk 40"); };
  EXPECT_THROW(team.for_each(64, failing), Error);
  std::atomic<int> done = 0;
  team.for_each(64, [&](int64_t /*chunk*/, int /*seat*/) { ++done; });
  EXPECT_EQ(done, 64);
}

TEST(Team, CancellationSkipsTheChunksThatAreLeft) {
  ThreadPool pool(2);
  Cancellation cancellation;
  Team team(pool, 0, &cancellation);
  std::atomic<int> done = 0;
  const auto cancelling = [&](int64_t /*chunk*/, int /*seat*/) {
    cancellation.set(true);
    ++done;
  };
  EXPECT_THROW(team.for_each(1000, cancelling), Error);
  EXPECT_LE(done, 2);
}

}  // namespace
}  // namespace ferrule
