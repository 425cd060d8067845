#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/job.h"

namespace ferrule {

/// Workers that help any number of callers at once. Callers reach it through a `Team`.
///
/// Callers count against the budget of `threads()`: there is one worker fewer than that, and each
/// further caller sends one to sleep. Workers spin briefly while a caller holds a job, and never
/// otherwise.
class ThreadPool {
 public:
  static constexpr int kMostThreads = 1024;

  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int threads() const { return static_cast<int>(jobs_.size()); }

  /// A job for one caller, or null if there are already as many callers as threads.
  Job* lease(int seats);
  void give_back(Job& job);

  /// Runs the chunks of a leased job, on the caller and whichever workers come.
  void run(Job& job, int64_t chunks, const Job::Body& body);

 private:
  struct Workers;

  void serve(int worker);
  void stop();

  std::vector<std::unique_ptr<Job>> jobs_;
  alignas(kAlignment) std::atomic<uint32_t> news_ = 0;  // Changes when there is more to do.
  std::atomic<int> callers_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<int> awake_ = 0;  // Workers that are helping or spinning.
  std::atomic<bool> stopping_ = false;
  std::unique_ptr<Workers> workers_;
};

}  // namespace ferrule
