#pragma once

#include <cstdint>

#include "base/float_mode.h"
#include "support/function_ref.h"

namespace ferrule {

class Cancellation;
class Crew;
class Job;
class ThreadPool;

/// How the threads of a team behave.
struct TeamOptions {
  bool spin = true;  ///< If the pool allows it.
  bool flush_denormals = false;
};

/// One caller's share of a thread pool, for the length of a run. Kernels split their work with it.
///
/// Which thread takes which chunk differs from run to run, so a result must not depend on it, nor
/// on `size()`: split a reduction by its shape alone.
class Team {
 public:
  /// The calling thread alone.
  Team() = default;

  /// The calling thread and the pool's workers, `limit` in all at most; 0 means no limit.
  explicit Team(ThreadPool& pool, int limit = 0, const Cancellation* cancellation = nullptr,
                TeamOptions options = {});

  /// A team of `size` for use within a chunk of `whole`. It is cancelled along with that.
  Team(const Team& whole, int size);

  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  /// The most threads that work at once.
  int size() const { return size_; }

  /// Calls `body(chunk, seat)` for each chunk below `chunks`, and returns when all are done. Calls
  /// that overlap in time have different seats, each below `size()`, so a seat can index scratch
  /// memory. A thread starts on a contiguous range of chunks and then steals from the ends of
  /// others. The first exception is rethrown. `body` must give this team no work.
  void for_each(int64_t chunks, FunctionRef<void(int64_t chunk, int seat)> body);

  /// Calls `body(begin, end)` on ranges that cover `count` items, each of which takes about `cost`
  /// simple operations. Small jobs run inline.
  void for_range(int64_t count, int64_t cost, FunctionRef<void(int64_t begin, int64_t end)> body);

  /// Throws if the run was cancelled. `for_each` checks between chunks; long loops call it, on
  /// any thread.
  void check_cancelled() const;
  bool cancelled() const;

 private:
  ThreadPool* pool_ = nullptr;
  const Cancellation* cancellation_ = nullptr;
  Crew* crew_ = nullptr;
  Job* job_ = nullptr;  // Leased at the first parallel job, so tiny runs never touch the pool.
  int size_ = 1;
  bool is_part_ = false;
  TeamOptions options_;
  FloatMode float_mode_;
};

}  // namespace ferrule
