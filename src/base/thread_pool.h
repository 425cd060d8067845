#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "base/fork.h"
#include "base/thread.h"

namespace ferrule {

class Crew;

struct PoolOptions {
  /// Callers included. With 0, FERRULE_THREADS decides, or else the CPUs and the quota do.
  int threads = 0;
  bool spin = true;
  /// Where the workers may run. If empty, wherever the thread that starts them may.
  std::vector<int> cpus;
  ThreadFactory factory;
  /// See `ThreadPool::schedule_chore`. It returns the time of its next turn, or `kNever`.
  std::function<int64_t()> chore;
};

/// Workers that help any number of callers at once. Callers reach it through a `Team`.
class ThreadPool {
 public:
  static constexpr int kMostThreads = 1024;

  explicit ThreadPool(PoolOptions options);
  explicit ThreadPool(int threads) : ThreadPool(PoolOptions{.threads = threads}) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  /// No task may be waiting. One that is running may be the caller.
  ~ThreadPool();

  int threads() const { return options_.threads; }

  /// Has a worker run `task`, which must not throw. A fork leaves it to the parent.
  void submit(std::function<void()> task);

  /// Has a worker do the chore at `time`, unless a turn is already due. It allocates nothing,
  /// except to start a worker where there is none.
  void schedule_chore(int64_t time);

  /// This process's workers. In the child of a fork, the first call starts them.
  Crew& crew();

 private:
  PoolOptions options_;
  Mutex mutex_;
  std::vector<std::shared_ptr<Crew>> crews_;  // Those of the ancestors, and then this process's.
  std::atomic<Crew*> current_ = nullptr;
};

}  // namespace ferrule
