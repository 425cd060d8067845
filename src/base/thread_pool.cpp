#include "base/thread_pool.h"

#include <algorithm>
#include <system_error>
#include <thread>

#include "base/error.h"
#include "base/spin.h"
#include "base/system.h"

namespace ferrule {

struct ThreadPool::Workers {
  std::vector<std::thread> threads;
  int64_t process = process_id();
};

ThreadPool::ThreadPool(int threads) : workers_(std::make_unique<Workers>()) {
  require(threads >= 1 && threads <= kMostThreads, "the number of threads must be 1 to {}, not {}",
          kMostThreads, threads);
  for (int job = 0; job < threads; ++job) {
    jobs_.push_back(std::make_unique<Job>(threads));
  }
  try {
    for (int worker = 0; worker < threads - 1; ++worker) {
      workers_->threads.emplace_back([this, worker] { serve(worker); });
    }
  } catch (const std::system_error& error) {
    stop();
    fail(ErrorCode::kFailed, "cannot start {} threads: {}", threads, error.what());
  }
}

ThreadPool::~ThreadPool() {
  if (workers_->process == process_id()) {
    stop();
  } else {
    // The child of a fork has the handles but not the threads, so joining them would hang.
    [[maybe_unused]] const Workers* abandoned = workers_.release();
  }
}

void ThreadPool::stop() {
  stopping_.store(true);
  news_.fetch_add(1);
  wake_sleepers(news_, kMostThreads);
  for (std::thread& thread : workers_->threads) {
    thread.join();
  }
}

Job* ThreadPool::lease(int seats) {
  for (const auto& job : jobs_) {
    if (job->try_lease(seats)) {
      callers_.fetch_add(1);
      return job.get();
    }
  }
  return nullptr;
}

void ThreadPool::give_back(Job& job) {
  job.end_lease();
  callers_.fetch_sub(1);
}

void ThreadPool::run(Job& job, int64_t chunks, const Job::Body& body) {
  job.publish(chunks, body);
  news_.fetch_add(1);
  if (sleepers_.load() > 0) {
    const int64_t spare_cores = threads() - callers_.load() - awake_.load();
    const int64_t wanted = std::min({spare_cores, chunks - 1, int64_t{job.seats() - 1}});
    if (wanted > 0) {
      wake_sleepers(news_, static_cast<int>(wanted));
    }
  }
  job.finish();
}

void ThreadPool::serve(int worker) {
  become_background_thread("ferrule");
  awake_.fetch_add(1);
  while (true) {
    const uint32_t seen = news_.load();
    if (stopping_.load()) {
      return;
    }
    const auto needed = [&] {
      const int callers = callers_.load();
      return callers > 0 && callers + awake_.load() <= threads();
    };
    // Each worker starts at another job, which spreads the workers over the callers.
    for (size_t visit = 0; visit < jobs_.size() && needed(); ++visit) {
      jobs_[(worker + visit) % jobs_.size()]->help(worker);
    }
    spin_until([&] { return news_.load() != seen || !needed(); });
    if (news_.load() == seen || !needed()) {
      awake_.fetch_sub(1);
      sleepers_.fetch_add(1);
      sleep_while_equal(news_, seen);
      sleepers_.fetch_sub(1);
      awake_.fetch_add(1);
    }
  }
}

}  // namespace ferrule
