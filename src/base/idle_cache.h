#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "base/spin.h"

namespace ferrule {

/// Objects that serve one run at a time and are kept for the next. A run takes one out, or makes
/// its own if none suits, and puts it back. Beyond the capacity, the longest idle is dropped.
///
/// It never blocks. If the lock is not soon free, because its holder was descheduled or was left
/// behind by a fork, the call goes on as if the cache were empty or full.
template <typename T>
class IdleCache {
 public:
  explicit IdleCache(size_t capacity) : capacity_(capacity) { idle_.reserve(capacity); }

  /// The most recently used object that `suits`, or null.
  template <typename Predicate>
  std::unique_ptr<T> take(const Predicate& suits) {
    const std::unique_lock lock = lock_soon();
    for (size_t index = lock ? idle_.size() : 0; index-- > 0;) {
      if (suits(*idle_[index])) {
        std::unique_ptr<T> object = std::move(idle_[index]);
        idle_.erase(idle_.begin() + index);
        return object;
      }
    }
    return nullptr;
  }

  std::unique_ptr<T> take_any() {
    return take([](const T& /*object*/) { return true; });
  }

  void put(std::unique_ptr<T> object) {
    std::unique_ptr<T> dropped;  // Declared first, so that it is destroyed outside the lock.
    const std::unique_lock lock = lock_soon();
    if (!lock) {
      return;
    }
    if (idle_.size() == capacity_) {
      dropped = std::move(idle_.front());
      idle_.erase(idle_.begin());
    }
    idle_.push_back(std::move(object));
  }

 private:
  std::unique_lock<std::mutex> lock_soon() {
    std::unique_lock lock(mutex_, std::defer_lock);
    spin_until([&] { return lock.try_lock(); });
    return lock;
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> idle_;
  size_t capacity_;
};

}  // namespace ferrule
