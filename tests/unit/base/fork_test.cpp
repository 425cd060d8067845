#include "base/fork.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "base/logger.h"
#include "base/system.h"
#include "base/team.h"
#include "base/thread_pool.h"

namespace ferrule {
namespace {

/// Whether `check` holds in the child of a fork. A child that hangs is ended by an alarm.
bool holds_in_child(FunctionRef<bool()> check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    _exit(check() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(Fork, EachChildHasANewGeneration) {
  const uint32_t parent = fork_generation();
  EXPECT_TRUE(holds_in_child([&] {
    const uint32_t child = fork_generation();
    return child != parent && holds_in_child([&] {
             return fork_generation() != parent && fork_generation() != child;
           });
  }));
  EXPECT_EQ(fork_generation(), parent);
}

TEST(Fork, TheChildNeverSeesAChangeHalfMade) {
  Mutex outer;
  Mutex inner;
  int64_t first = 0;
  int64_t second = 0;
  const auto change = [&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      {
        const std::lock_guard outer_lock(outer);
        ++first;
        std::this_thread::sleep_for(std::chrono::microseconds(200));
        const std::lock_guard inner_lock(inner);
        ++second;
      }
      std::this_thread::sleep_for(std::chrono::microseconds(500));
    }
  };
  const std::jthread one(change);
  const std::jthread another(change);
  for (int round = 0; round < 30; ++round) {
    ASSERT_TRUE(holds_in_child([&] {
      const std::scoped_lock lock(outer, inner);
      return first == second;
    }));
  }
}

TEST(Fork, AMutexExcludes) {
  Mutex mutex;
  int count = 0;
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int turn = 0; turn < 50'000; ++turn) {
          const std::lock_guard lock(mutex);
          ++count;
        }
      });
    }
  }
  EXPECT_EQ(count, 200'000);
}

TEST(Fork, NeitherWaitsForALogCallbackNorInheritsItsLock) {
  Logger logger;
  std::promise<void> entered;
  std::promise<void> may_leave;
  logger.set_sink([&](LogLevel /*level*/, const std::string& message) {
    if (message == "parent") {
      entered.set_value();
      may_leave.get_future().wait();
    }
  });
  const std::jthread logging([&] { logger.log(LogLevel::kError, "parent"); });
  entered.get_future().wait();
  EXPECT_TRUE(holds_in_child([&] {
    logger.log(LogLevel::kError, "child");
    return true;
  }));
  may_leave.set_value();
}

TEST(Fork, TheChildHasAllItsThreadsThoughTheParentsWereBusy) {
  ThreadPool pool(3);
  // Each chunk waits for the others, so this returns only once three threads have taken part.
  const auto meet = [&](FunctionRef<void()> together) {
    std::atomic<int> arrived = 0;
    Team(pool).for_each(3, [&](int64_t /*chunk*/, int seat) {
      for (++arrived; arrived < 3;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
      if (seat == 0) {
        together();
      }
    });
  };
  std::promise<void> met;
  std::promise<void> may_part;
  const std::jthread caller([&] {
    meet([&] {
      met.set_value();
      may_part.get_future().wait();
    });
  });
  met.get_future().wait();
  EXPECT_TRUE(holds_in_child([&] {
    bool has_met = false;
    meet([&] { has_met = true; });
    return has_met;
  }));
  may_part.set_value();
}

}  // namespace
}  // namespace ferrule
