#include "base/task_queue.h"

#include <mutex>
#include <utility>

namespace ferrule {

void TaskQueue::push(Task task) {
  const std::lock_guard lock(mutex_);
  waiting_.push_back(std::move(task));
  update_due();
}

TaskQueue::Task TaskQueue::take() {
  if (!is_due()) {
    return {};
  }
  const std::lock_guard lock(mutex_);
  if (!is_due()) {
    return {};
  }
  Task task = std::exchange(waiting_.front(), nullptr);
  waiting_.pop_front();
  last_start_ = now_nanoseconds();
  ++running_;
  update_due();
  return task;
}

void TaskQueue::finished() {
  const std::lock_guard lock(mutex_);
  --running_;
  update_due();
}

void TaskQueue::update_due() {
  constexpr int64_t kPatience = 50'000'000;
  if (waiting_.empty() || running_ >= threads_ + kMostExtra) {
    due_ = kNever;
  } else {
    due_ = running_ < threads_ ? 0 : last_start_ + kPatience;
  }
}

}  // namespace ferrule
