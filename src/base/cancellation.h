#pragma once

#include <atomic>

namespace ferrule {

/// A request, from any thread, that work stop soon.
class Cancellation {
 public:
  void set(bool requested) { requested_.store(requested, std::memory_order_relaxed); }
  bool requested() const { return requested_.load(std::memory_order_relaxed); }

 private:
  std::atomic<bool> requested_ = false;
};

}  // namespace ferrule
