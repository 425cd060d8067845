#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <optional>
#include <vector>

#include "base/cancellation.h"
#include "base/fork.h"
#include "base/memory.h"
#include "support/function_ref.h"

namespace ferrule {

/// Where one caller publishes chunks of work and others come to take them.
///
/// Jobs belong to the pool and outlive their callers, so a worker may look at one at any time. It
/// reads the body only after it has claimed a chunk, and the caller cannot leave before that chunk
/// is done. So nobody waits for a worker that holds no chunk, however late it is.
class Job {
 public:
  using Body = FunctionRef<void(int64_t chunk, int seat)>;

  static constexpr int64_t kMostChunks = (1 << 24) - 1;

  explicit Job(int most_seats) : seats_(most_seats) {}

  /// Makes the job this caller's, for `seats` threads, unless it is another's.
  bool try_lease(int seats, bool spin);
  void end_lease();
  int seats() const { return lease_.load().seats; }

  /// Whether its threads may spin while they wait. Only the caller may ask.
  bool spins() const { return spins_; }

  bool has_chunks_left() const;

  /// How many workers are in it now.
  int helpers() const;

  /// Offers the chunks. The caller then calls `finish`.
  void publish(int64_t chunks, const Body& body);

  /// Works from seat 0, waits for the chunks that others took, and rethrows the first exception.
  /// While it waits it looks at `cancellation`, if any, since only the caller can ask the host.
  void finish(const Cancellation* cancellation);

  /// Lets a worker take chunks until there are none, or until `stay` says no after one.
  void help(int worker, FunctionRef<bool()> stay);

 private:
  struct alignas(kAlignment) Seat {
    std::atomic<uint64_t> range = 0;  // The chunks left: see `Range`.
    std::atomic<bool> taken = false;
  };

  /// A worker that sat down under one lease must take no chunk of the next, which may have fewer
  /// seats. So ranges carry the generation of their lease.
  struct alignas(uint32_t) Lease {
    uint16_t generation;
    uint16_t seats;  // 0 while the job is free.
  };

  void work(Lease lease, int seat, FunctionRef<bool()> stay);
  void wait(const Cancellation* cancellation);
  std::optional<int64_t> claim(Lease lease, int seat, bool from_back);

  std::vector<Seat> seats_;
  std::atomic<Lease> lease_{Lease{0, 0}};
  bool spins_ = false;
  const uint32_t fork_generation_ = fork_generation();
  const Body* body_ = nullptr;
  std::exception_ptr error_;
  std::atomic<bool> failed_ = false;
  alignas(kAlignment) std::atomic<uint32_t> unfinished_ = 0;
  std::atomic<bool> caller_asleep_ = false;
};

}  // namespace ferrule
