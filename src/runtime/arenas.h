#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "base/fork.h"
#include "base/linger.h"
#include "base/memory.h"

namespace ferrule {

/// Scratch memory, lent for a run at a time: models that are used in turn need one arena.
///
/// An arena of which no run has needed half for `kLinger` goes back to the system, unless it is
/// small. That is noticed when a run ends, and while there are no runs by a timer.
class Arenas {
 public:
  struct Arena {
    Memory memory;
    int64_t last_needed = 0;
  };

  /// At least `bytes` of scratch, for its lifetime.
  class Loan {
   public:
    Loan(Arenas& arenas, size_t bytes);
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan();

    std::byte* data() const { return arena_.memory.data(); }

   private:
    Arenas& arenas_;
    size_t bytes_;
    Arena arena_;
  };

  /// `schedule_sweep` sees to it that `sweep` is called by a given time, or throws.
  explicit Arenas(std::function<void(int64_t)> schedule_sweep);

  /// Returns the idle arenas that have lingered. The result is when to call again, or `kNever`.
  int64_t sweep();

  /// Returns all idle arenas.
  void trim();

 private:
  static constexpr size_t kMostIdle = 64;

  Arena take(size_t bytes);
  void put(Arena arena);
  Arena remove(std::vector<Arena>::iterator position);

  std::function<void(int64_t)> schedule_sweep_;
  Mutex mutex_;
  std::vector<Arena> idle_;
  size_t idle_bytes_ = 0;
};

}  // namespace ferrule
