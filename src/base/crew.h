#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <vector>

#include "base/fork.h"
#include "base/job.h"
#include "base/task_queue.h"
#include "base/thread.h"
#include "base/thread_pool.h"

namespace ferrule {

/// The workers of a pool within one process, and what they work on.
///
/// Callers count against the budget of threads: there is one worker fewer than that, and each
/// further caller sends one to sleep. Workers spin briefly while a caller holds a job, and never
/// otherwise. A task has no caller, so the first task starts one more worker to stand in for one.
class Crew : public std::enable_shared_from_this<Crew> {
 public:
  explicit Crew(PoolOptions options);

  /// Starts workers until there are `count`. Each keeps the crew alive until `stop`.
  void hire(int count);
  void stop();

  /// Whether the workers were left behind by a fork.
  bool is_inherited() const { return generation_ != fork_generation(); }

  /// A job, or null if there are already as many as threads. A thread that leases one from within
  /// a chunk of another is counted already, and is no new caller.
  Job* lease(int seats, bool spin, bool is_new_caller);
  void give_back(Job& job, bool is_new_caller);

  /// Runs the chunks of a leased job, on the caller and whichever workers come.
  void run(Job& job, int64_t chunks, const Job::Body& body, const Cancellation* cancellation);

  void submit(TaskQueue::Task task);
  void schedule_chore(int64_t time);

 private:
  void serve(int worker);
  bool needed() const;
  void help(int worker, uint32_t seen);
  void run_task(TaskQueue::Task task);
  void call_for_task() noexcept;
  void do_chore_if_due();
  void announce(int64_t sleepers_wanted);

  const PoolOptions options_;
  const uint32_t generation_ = fork_generation();
  std::vector<std::unique_ptr<Job>> jobs_;
  TaskQueue tasks_;
  std::atomic<int64_t> chore_time_ = kNever;

  LongMutex hiring_;
  std::list<Thread> workers_;
  std::atomic<int> hired_ = 0;

  alignas(kAlignment) std::atomic<uint32_t> news_ = 0;  // Changes when there is more to do.
  std::atomic<int> callers_ = 0;
  std::atomic<int> spinning_jobs_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<int> awake_ = 0;  // Workers that are helping or spinning.
  std::atomic<bool> stopping_ = false;
};

}  // namespace ferrule
