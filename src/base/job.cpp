#include "base/job.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/spin.h"
#include "base/system.h"

namespace ferrule {
namespace {

/// Chunks from `begin` up to `end`, packed in one word so that a claim is one exchange.
struct Range {
  uint64_t generation;
  uint64_t begin;
  uint64_t end;

  static Range unpack(uint64_t word) {
    return {word >> 48, (word >> 24) & Job::kMostChunks, word & Job::kMostChunks};
  }
  uint64_t pack() const { return generation << 48 | begin << 24 | end; }
};

}  // namespace

bool Job::try_lease(int seats, bool spin) {
  Lease lease = lease_.load();
  const Lease next{static_cast<uint16_t>(lease.generation + 1), static_cast<uint16_t>(seats)};
  if (lease.seats != 0 || !lease_.compare_exchange_strong(lease, next)) {
    return false;
  }
  spins_ = spin && seats > 1;
  return true;
}

bool Job::has_chunks_left() const {
  return std::any_of(seats_.begin(), seats_.begin() + seats(), [](const Seat& seat) {
    const Range range = Range::unpack(seat.range.load(std::memory_order_relaxed));
    return range.begin != range.end;
  });
}

int Job::helpers() const {
  return static_cast<int>(std::ranges::count_if(
      seats_, [](const Seat& seat) { return seat.taken.load(std::memory_order_relaxed); }));
}

void Job::end_lease() {
  lease_.store({lease_.load().generation, 0});
}

void Job::publish(int64_t chunks, const Body& body) {
  const Lease lease = lease_.load();
  body_ = &body;
  unfinished_.store(chunks, std::memory_order_relaxed);
  for (uint64_t seat = 0; seat < lease.seats; ++seat) {
    // Rounding up gives an odd chunk to the caller, who is sure to be there.
    const auto boundary = [&](uint64_t at) {
      return (chunks * at + lease.seats - 1) / lease.seats;
    };
    const Range range{lease.generation, boundary(seat), boundary(seat + 1)};
    seats_[seat].range.store(range.pack(), std::memory_order_release);
  }
}

void Job::wait(const Cancellation* cancellation) {
  caller_asleep_.store(true);
  while (const uint32_t left = unfinished_.load()) {
    if (fork_generation_ != fork_generation()) {
      fail(ErrorCode::kFailed, "the process forked from within this run, and left it behind");
    }
    const int64_t next_look = now_nanoseconds() + Cancellation::kPollInterval / 2;
    sleep_while_equal(unfinished_, left, cancellation != nullptr ? next_look : kNever);
    if (cancellation != nullptr && cancellation->requested()) {
      cancellation = nullptr;  // The others see it too, at their next check.
    }
  }
  caller_asleep_.store(false);
}

void Job::finish(const Cancellation* cancellation) {
  work(lease_.load(), 0, [] { return true; });
  const auto done = [&] { return unfinished_.load() == 0; };
  if (!(spins_ ? spin_until(done) : done())) {
    wait(cancellation);
  }
  if (failed_.load()) {
    failed_.store(false);
    std::rethrow_exception(std::exchange(error_, nullptr));
  }
}

void Job::help(int worker, FunctionRef<bool()> stay) {
  const Lease lease = lease_.load();
  const int worker_seats = lease.seats - 1;
  // A worker tries the same seat first each time, and so meets the data that it has in cache.
  for (int attempt = 0; attempt < worker_seats; ++attempt) {
    const int seat = 1 + (worker + attempt) % worker_seats;
    if (!seats_[seat].taken.exchange(true, std::memory_order_acquire)) {
      work(lease, seat, stay);
      seats_[seat].taken.store(false, std::memory_order_release);
      return;
    }
  }
}

void Job::work(Lease lease, int seat, FunctionRef<bool()> stay) {
  uint32_t done = 0;
  bool staying = true;
  for (int distance = 0; distance < lease.seats && staying; ++distance) {
    while (const auto chunk = claim(lease, (seat + distance) % lease.seats, distance > 0)) {
      try {
        if (!failed_.load(std::memory_order_relaxed)) {
          (*body_)(*chunk, seat);
        }
      } catch (...) {
        if (!failed_.exchange(true)) {
          error_ = std::current_exception();
        }
      }
      ++done;
      staying = stay();
      if (!staying) {
        break;
      }
    }
  }
  if (done > 0 && unfinished_.fetch_sub(done) == done && caller_asleep_.load()) {
    wake_sleepers(unfinished_, 1);
  }
}

std::optional<int64_t> Job::claim(Lease lease, int seat, bool from_back) {
  std::atomic<uint64_t>& shared = seats_[seat].range;
  uint64_t word = shared.load(std::memory_order_relaxed);
  while (true) {
    Range range = Range::unpack(word);
    if (range.generation != lease.generation || range.begin == range.end) {
      return std::nullopt;
    }
    const uint64_t chunk = from_back ? --range.end : range.begin++;
    if (shared.compare_exchange_weak(word, range.pack(), std::memory_order_acquire)) {
      return chunk;
    }
  }
}

}  // namespace ferrule
