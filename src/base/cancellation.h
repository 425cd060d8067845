#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

namespace ferrule {

/// Whether work should stop soon: because a thread asked, its time is up, or the host says so.
class Cancellation {
 public:
  /// What stops a run or a load, besides a request.
  struct Limits {
    int64_t timeout = 0;  ///< In nanoseconds; 0 for none.
    /// Asked from time to time, on the thread that began the work, whether to stop.
    bool (*interrupted)(void* user) = nullptr;
    void* user = nullptr;
  };

  /// How often `Limits::interrupted` is asked, in nanoseconds.
  static constexpr int64_t kPollInterval = 25'000'000;

  /// A flag that only `set` changes.
  Cancellation() = default;

  /// For one `work`, such as "run", that begins now on this thread. It follows `flag`, if any.
  Cancellation(const char* work, const Cancellation* flag, const Limits& limits);

  void set(bool requested) {
    reason_.store(requested ? Reason::kRequest : Reason::kNone, std::memory_order_relaxed);
  }

  /// Any thread may ask. It may call the host, so the caller must hold no `Mutex`.
  bool requested() const { return reason() != Reason::kNone; }

  /// Throws, with the reason, if `requested`.
  void check() const;

 private:
  enum class Reason { kNone, kRequest, kDeadline, kInterrupt };

  Reason reason() const;

  const char* work_ = "run";
  const Cancellation* flag_ = nullptr;
  Limits limits_;
  int64_t begin_ = 0;
  std::thread::id owner_;
  mutable int64_t next_poll_ = 0;  // Only the owner touches it.
  mutable std::atomic<Reason> reason_ = Reason::kNone;
};

}  // namespace ferrule
