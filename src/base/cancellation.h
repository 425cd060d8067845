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
    int64_t waited = 0;   ///< How much of the timeout went by before the work could begin.
    /// Asked from time to time, on the thread that began the work, whether to stop.
    bool (*interrupted)(void* user) = nullptr;
    void* user = nullptr;
  };

  /// How often `Limits::interrupted` is asked, in nanoseconds.
  static constexpr int64_t kPollInterval = 25'000'000;

  /// A flag that only `set` changes.
  Cancellation() = default;

  /// For one `work`, such as "run", that this thread is about to do. It follows `flag`, if any.
  Cancellation(const char* work, const Cancellation* flag, const Limits& limits);

  /// For its lifetime, makes a cancellation the one that `check_cancelled` and teams follow on this
  /// thread. A team passes that on to its other threads.
  class Scope {
   public:
    explicit Scope(const Cancellation* cancellation);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const Cancellation* previous_;
  };

  /// That of the innermost scope, or null.
  static const Cancellation* current();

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

/// Throws if the work that this thread does was cancelled. It takes some nanoseconds.
void check_cancelled();

/// Checks for cancellation once in a while, for a loop whose steps may be too short to do so each.
class Checkpoints {
 public:
  /// Call it for each step, with its cost in simple operations.
  void pass(int64_t cost = 1) {
    work_ += cost;
    if (work_ > kWorkBetweenChecks) [[unlikely]] {
      work_ = 0;
      check_cancelled();
    }
  }

  /// In steps that each cost between a nanosecond and a miss of the cache.
  static constexpr int64_t kWorkBetweenChecks = 1 << 16;

 private:
  int64_t work_ = 0;
};

}  // namespace ferrule
