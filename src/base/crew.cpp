#include "base/crew.h"

#include <algorithm>
#include <climits>
#include <mutex>
#include <utility>

#include "base/cores.h"
#include "base/spin.h"
#include "base/system.h"

namespace ferrule {

Crew::Crew(PoolOptions options) : options_(std::move(options)), tasks_(options_.threads) {
  for (int job = 0; job < options_.threads; ++job) {
    jobs_.push_back(std::make_unique<Job>(options_.threads));
  }
}

void Crew::hire(int count) {
  if (hired_.load() >= count) {
    return;
  }
  const std::lock_guard lock(hiring_);
  for (int worker = hired_.load(); worker < count; worker = ++hired_) {
    workers_.emplace_back(options_.factory,
                          [crew = shared_from_this(), worker] { crew->serve(worker); });
  }
}

void Crew::stop() {
  stopping_.store(true);
  announce(INT_MAX);
  const std::lock_guard lock(hiring_);
  for (Thread& worker : workers_) {
    worker.join();
  }
}

void Crew::announce(int64_t sleepers_wanted) {
  news_.fetch_add(1);
  if (sleepers_wanted > 0 && sleepers_.load() > 0) {
    wake_sleepers(news_, static_cast<int>(sleepers_wanted));
  }
}

Job* Crew::lease(int seats, bool spin, bool is_new_caller) {
  for (const auto& job : jobs_) {
    if (job->try_lease(seats, spin && options_.spin)) {
      callers_.fetch_add(is_new_caller ? 1 : 0);
      spinning_jobs_.fetch_add(job->spins() ? 1 : 0);
      return job.get();
    }
  }
  return nullptr;
}

void Crew::give_back(Job& job, bool is_new_caller) {
  spinning_jobs_.fetch_sub(job.spins() ? 1 : 0);
  job.end_lease();
  if (is_new_caller && callers_.fetch_sub(1) > 1) {
    // The core that this caller leaves can go to another that is in the middle of a long job.
    const bool has_work = std::ranges::any_of(jobs_, &Job::has_chunks_left);
    announce(has_work ? options_.threads - callers_.load() - awake_.load() : 0);
  }
}

void Crew::run(Job& job, int64_t chunks, const Job::Body& body, const Cancellation* cancellation) {
  job.publish(chunks, body);
  news_.fetch_add(1);
  if (sleepers_.load() > 0) {
    const int64_t spare_cores = options_.threads - callers_.load() - awake_.load();
    const int64_t wanted = std::min({spare_cores, chunks - 1, int64_t{job.seats() - 1}});
    if (wanted > 0) {
      wake_sleepers(news_, static_cast<int>(wanted));
    }
  }
  job.finish(cancellation);
}

void Crew::submit(TaskQueue::Task task) {
  hire(options_.threads);
  tasks_.push(std::move(task));
  call_for_task();
}

/// Sees to it that a worker is free for the next task, and knows of it.
void Crew::call_for_task() noexcept {
  if (tasks_.due() == kNever) {
    return;
  }
  try {
    hire(std::min(tasks_.running() + 1, options_.threads + TaskQueue::kMostExtra));
  } catch (const std::exception&) {
    // The task waits for one of the workers that there are.
  }
  announce(1);
}

void Crew::run_task(TaskQueue::Task task) {
  awake_.fetch_sub(1);  // The worker counts as a caller now.
  call_for_task();
  std::exchange(task, nullptr)();
  tasks_.finished();
  awake_.fetch_add(1);
}

void Crew::schedule_chore(int64_t time) {
  int64_t none = kNever;
  if (time != kNever && chore_time_.load() == kNever) {
    hire(1);
    if (chore_time_.compare_exchange_strong(none, time)) {
      announce(1);
    }
  }
}

void Crew::do_chore_if_due() {
  int64_t time = chore_time_.load();
  if (time != kNever && time <= now_nanoseconds() &&
      chore_time_.compare_exchange_strong(time, kNever)) {
    const int64_t next = options_.chore();
    time = kNever;
    chore_time_.compare_exchange_strong(time, next);
  }
}

bool Crew::needed() const {
  const int callers = callers_.load();
  return callers > 0 && callers + awake_.load() <= options_.threads;
}

void Crew::help(int worker, uint32_t seen) {
  // Jobs are leased from the first on, so this spreads the workers over the callers. A worker takes
  // a job beyond its fair share of threads only until there may be more to do elsewhere.
  const size_t first = worker % std::max(callers_.load(), 1);
  for (size_t visit = 0; visit < jobs_.size() && needed(); ++visit) {
    Job& job = *jobs_[(first + visit) % jobs_.size()];
    const auto is_fair = [&] {
      const int callers = callers_.load();
      return callers <= 1 ? &job == jobs_[first].get() : job.helpers() * callers < options_.threads;
    };
    job.help(worker,
             [&] { return needed() && (news_.load() == seen || is_fair()) && !tasks_.is_due(); });
  }
}

void Crew::serve(int worker) {
  if (!options_.cpus.empty()) {
    keep_to_cpus(options_.cpus);
  }
  awake_.fetch_add(1);
  while (true) {
    const uint32_t seen = news_.load();
    if (stopping_.load()) {
      return;
    }
    if (TaskQueue::Task task = tasks_.take()) {
      run_task(std::move(task));
      continue;
    }
    help(worker, seen);
    spin_until([&] { return news_.load() != seen || !needed() || spinning_jobs_.load() == 0; });
    if (news_.load() == seen || !needed()) {
      awake_.fetch_sub(1);
      do_chore_if_due();
      sleepers_.fetch_add(1);
      sleep_while_equal(news_, seen, std::min(tasks_.due(), chore_time_.load()));
      sleepers_.fetch_sub(1);
      awake_.fetch_add(1);
    }
  }
}

}  // namespace ferrule
