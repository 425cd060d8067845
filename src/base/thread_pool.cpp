#include "base/thread_pool.h"

#include <algorithm>
#include <charconv>
#include <mutex>
#include <set>
#include <utility>

#include "base/cores.h"
#include "base/crew.h"
#include "base/error.h"
#include "base/system.h"

namespace ferrule {
namespace {

int default_thread_count(const std::vector<int>& cpus) {
  constexpr size_t kMost = ThreadPool::kMostThreads;
  const std::optional<std::string> setting = environment_variable("FERRULE_THREADS");
  if (!setting) {
    const size_t cores =
        cpus.empty() ? affinity_cores() : std::set(cpus.begin(), cpus.end()).size();
    return static_cast<int>(std::min({cores, quota_cores().value_or(kMost), kMost}));
  }
  size_t count = 0;
  const char* end = setting->data() + setting->size();
  const bool is_number = std::from_chars(setting->data(), end, count).ptr == end;
  require(is_number && count >= 1 && count <= kMost,
          "FERRULE_THREADS is \"{}\", but should be a number from 1 to {}", *setting, kMost);
  return static_cast<int>(count);
}

}  // namespace

ThreadPool::ThreadPool(PoolOptions options) : options_(std::move(options)) {
  require(options_.threads >= 0 && options_.threads <= kMostThreads,
          "{} threads were asked for, but the limit is {}", options_.threads, kMostThreads);
  require((options_.factory.start == nullptr) == (options_.factory.join == nullptr),
          "start_thread and join_thread must be given together");
  check_cpus(options_.cpus);
  if (options_.threads == 0) {
    options_.threads = default_thread_count(options_.cpus);
  }
  current_ = crews_.emplace_back(std::make_shared<Crew>(options_)).get();
  try {
    crew();
  } catch (...) {
    crews_.back()->stop();
    throw;
  }
}

ThreadPool::~ThreadPool() {
  // The child of a fork has the handles but not the threads, so joining them would hang.
  if (!crews_.back()->is_inherited()) {
    crews_.back()->stop();
  }
}

Crew& ThreadPool::crew() {
  if (current_.load()->is_inherited()) {
    const std::lock_guard lock(mutex_);
    if (current_.load()->is_inherited()) {
      current_ = crews_.emplace_back(std::make_shared<Crew>(options_)).get();
    }
  }
  Crew& crew = *current_.load();
  crew.hire(options_.threads - 1);
  return crew;
}

void ThreadPool::submit(std::function<void()> task) {
  crew().submit(std::move(task));
}

void ThreadPool::schedule_chore(int64_t time) {
  crew().schedule_chore(time);
}

}  // namespace ferrule
