#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>

#include "base/fork.h"
#include "base/system.h"

namespace ferrule {

/// Work that nobody waits for, such as asynchronous runs, and the rule for when each may start.
///
/// Tasks start in order, as many at once as there are threads. If those take long, a few more are
/// let in, so that a short task does not wait for the end of a long one.
class TaskQueue {
 public:
  using Task = std::function<void()>;

  static constexpr int kMostExtra = 4;

  explicit TaskQueue(int threads) : threads_(threads) {}

  void push(Task task);

  /// The next task if it may start now, or else an empty one. Call `finished` after running it.
  Task take();
  void finished();

  /// When the next task may start, or `kNever`.
  int64_t due() const { return due_.load(); }
  bool is_due() const { return due() != kNever && due() <= now_nanoseconds(); }
  int running() const { return running_.load(); }

 private:
  void update_due();

  const int threads_;
  Mutex mutex_;
  std::deque<Task> waiting_;
  int64_t last_start_ = 0;
  std::atomic<int> running_ = 0;
  std::atomic<int64_t> due_ = kNever;
};

}  // namespace ferrule
