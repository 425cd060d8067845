#include "base/thread_pool.h"

#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <latch>
#include <limits>
#include <thread>

#include "base/cancellation.h"
#include "base/crew.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/system.h"
#include "base/team.h"

namespace ferrule {
namespace {

void nap() {
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

/// Waits for `condition`, for longer than a loaded machine needs.
bool eventually(FunctionRef<bool()> condition) {
  for (int wait = 0; wait < 20'000 && !condition(); ++wait) {
    nap();
  }
  return condition();
}

/// Calls `body` once on each thread of the team.
void on_every_thread(Team& team, FunctionRef<void(int seat)> body) {
  std::atomic<int> arrived = 0;
  team.for_each(team.size(), [&](int64_t /*chunk*/, int seat) {
    ++arrived;
    ASSERT_TRUE(eventually([&] { return arrived == team.size(); }));
    body(seat);
  });
}

TEST(ThreadPool, RunsEveryTaskEvenWithOneThread) {
  for (const int threads : {1, 3}) {
    ThreadPool pool(threads);
    std::atomic<int> done = 0;
    const int64_t caller = thread_id();
    for (int task = 0; task < 500; ++task) {
      pool.submit([&] {
        EXPECT_NE(thread_id(), caller);
        Team(pool).for_each(4, [&](int64_t /*chunk*/, int /*seat*/) { ++done; });
      });
    }
    ASSERT_TRUE(eventually([&] { return done == 2000; }));
  }
}

TEST(ThreadPool, ATaskHasAWholeTeam) {
  ThreadPool pool(3);
  std::promise<void> done;
  std::atomic<int> seats = 0;
  pool.submit([&] {
    {
      Team team(pool);
      on_every_thread(team, [&](int seat) { seats |= 1 << seat; });
    }
    done.set_value();
  });
  done.get_future().wait();
  EXPECT_EQ(seats, 0b111);
}

TEST(ThreadPool, AShortTaskDoesNotWaitForTheEndOfLongOnes) {
  for (const int threads : {1, 2}) {
    std::atomic<bool> short_done = false;
    std::latch long_done(threads);
    ThreadPool pool(threads);
    for (int task = 0; task < threads; ++task) {
      pool.submit([&] {
        EXPECT_TRUE(eventually([&] { return short_done.load(); }));
        long_done.count_down();
      });
    }
    pool.submit([&] { short_done = true; });
    long_done.wait();
  }
}

TEST(ThreadPool, WorkersLeaveALongJobForANewCaller) {
  ThreadPool pool(4);
  std::atomic<int> seats = 0;
  std::atomic<bool> short_done = false;
  const std::jthread long_caller([&] {
    Team(pool).for_each(1'000'000, [&](int64_t /*chunk*/, int seat) {
      seats |= 1 << seat;
      if (!short_done) {
        nap();
      }
    });
  });
  EXPECT_TRUE(eventually([&] { return seats == 0b1111; }));
  // Two callers leave two cores for workers, and one of those is the new caller's.
  Team team(pool);
  std::atomic<bool> helped = false;
  EXPECT_TRUE(eventually([&] {
    team.for_each(8, [&](int64_t /*chunk*/, int seat) {
      if (seat > 0) {
        helped = true;
      }
      nap();
    });
    return helped.load();
  }));
  short_done = true;
}

TEST(ThreadPool, MayBeDestroyedByItsOwnTask) {
  auto pool = std::make_shared<ThreadPool>(2);
  const auto released = std::make_shared<std::latch>(1);
  const auto destroyed = std::make_shared<std::atomic<bool>>(false);
  pool->submit([pool, released, destroyed]() mutable {
    released->wait();
    pool.reset();
    *destroyed = true;
  });
  pool.reset();
  released->count_down();
  EXPECT_TRUE(eventually([&] { return destroyed->load(); }));
}

TEST(ThreadPool, DoesItsChoreOnTimeForAsLongAsTheChoreAsks) {
  std::atomic<int> turns = 0;
  const int64_t time = now_nanoseconds() + 5'000'000;
  ThreadPool pool({.threads = 1, .chore = [&] {
                     EXPECT_GE(now_nanoseconds(), time);
                     return ++turns < 3 ? time : kNever;
                   }});
  pool.schedule_chore(time);
  EXPECT_TRUE(eventually([&] { return turns >= 3; }));
  nap();
  EXPECT_EQ(turns, 3);
}

TEST(ThreadPool, AJobSpinsOnlyIfThePoolAndItsCallerAllow) {
  for (const bool pool_allows : {false, true}) {
    ThreadPool pool({.threads = 2, .spin = pool_allows});
    for (const bool caller_allows : {false, true}) {
      Job& job = *pool.crew().lease(2, caller_allows, true);
      EXPECT_EQ(job.spins(), pool_allows && caller_allows);
      pool.crew().give_back(job, true);
      Team team(pool, 0, nullptr, {.spin = caller_allows});
      on_every_thread(team, [](int /*seat*/) {});
    }
  }
}

TEST(ThreadPool, EveryThreadTreatsDenormalsAsTheTeamSays) {
  const auto keeps_denormals = [] {
    const volatile float smallest = std::numeric_limits<float>::min();
    return smallest / 4 > 0;
  };
  ThreadPool pool(2);
  for (const bool host_flushes : {false, true}) {
    const FloatMode of_host(host_flushes);
    for (const bool flush : {true, false}) {
      Team team(pool, 0, nullptr, {.flush_denormals = flush});
      on_every_thread(team, [&](int /*seat*/) { EXPECT_EQ(keeps_denormals(), !flush); });
    }
    EXPECT_EQ(keeps_denormals(), !host_flushes);
  }
}

TEST(ThreadPool, ChargesWhatWorkersAllocateToTheCaller) {
  const auto account = std::make_shared<MemoryAccount>(2500, [] {});
  ThreadPool pool(2);
  Team team(pool);
  const ChargeTo charged({account.get(), MemoryUse::kWeights});
  std::vector<Memory> blocks(2);
  on_every_thread(team, [&](int seat) { blocks[seat] = Memory(1000); });
  EXPECT_EQ(account->bytes(MemoryUse::kWeights), 2000);
  EXPECT_THROW(Memory(501), Error);
  EXPECT_NO_THROW(Memory(500));
  blocks.clear();
  EXPECT_EQ(account->bytes(MemoryUse::kWeights), 0);
  EXPECT_EQ(account->peak(), 2500);
}

TEST(ThreadPool, ACallerThatOnlyWaitsStillAsksTheHostWhetherToStop) {
  ThreadPool pool(2);
  const Cancellation cancellation("run", nullptr, {.interrupted = [](void*) { return true; }});
  Team team(pool, 0, &cancellation);
  // On a loaded machine, the host may be asked before both threads have begun.
  std::atomic<bool> worker_began = false;
  const auto body = [&](int64_t /*chunk*/, int seat) {
    if (seat == 0) {
      eventually([&] { return worker_began.load(); });
      return;
    }
    worker_began = true;
    EXPECT_TRUE(eventually([&] { return team.cancelled(); }));
    team.check_cancelled();
  };
  EXPECT_THROW(team.for_each(2, body), Error);
}

}  // namespace
}  // namespace ferrule
