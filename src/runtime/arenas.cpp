#include "runtime/arenas.h"

#include <algorithm>
#include <exception>
#include <mutex>
#include <utility>

#include "base/system.h"

// Arenas are freed outside the lock: unmapping a large one takes milliseconds.

namespace ferrule {

Arenas::Loan::Loan(Arenas& arenas, size_t bytes) : arenas_(arenas), bytes_(bytes) {
  if (bytes == 0) {
    return;
  }
  arena_ = arenas.take(bytes);
  if (arena_.memory.size() < bytes) {
    // The new arena replaces one that is too small, so their number follows the concurrent runs.
    arena_ = {};
    const ChargeTo scratch(MemoryUse::kScratch);
    arena_.memory = Memory(bytes);
  }
}

Arenas::Loan::~Loan() {
  if (bytes_ == 0) {
    return;
  }
  if (bytes_ >= arena_.memory.size() / 2) {
    arena_.last_needed = coarse_nanoseconds();
  }
  try {
    arenas_.put(std::move(arena_));
    if (const int64_t next_sweep = arenas_.sweep(); next_sweep != kNever) {
      arenas_.schedule_sweep_(next_sweep);
    }
  } catch (const std::exception&) {
    arenas_.trim();  // There is no thread to give them back later.
  }
}

Arenas::Arenas(std::function<void(int64_t)> schedule_sweep)
    : schedule_sweep_(std::move(schedule_sweep)) {
  idle_.reserve(kMostIdle);
}

Arenas::Arena Arenas::remove(std::vector<Arena>::iterator position) {
  Arena arena = std::move(*position);
  idle_.erase(position);
  idle_bytes_ -= arena.memory.size();
  return arena;
}

/// The smallest arena that is large enough, or else the largest, or else an empty one.
Arenas::Arena Arenas::take(size_t bytes) {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) {
    return {};
  }
  const auto is_enough = [&](const Arena& arena) { return arena.memory.size() >= bytes; };
  return remove(std::find_if(idle_.begin(), idle_.end() - 1, is_enough));
}

/// Keeps the idle ones sorted by size. Among equals the latest comes first, and is taken first.
void Arenas::put(Arena arena) {
  const std::lock_guard lock(mutex_);
  if (idle_.size() < kMostIdle) {
    const size_t size = arena.memory.size();
    const auto is_no_smaller = [&](const Arena& other) { return other.memory.size() >= size; };
    idle_.insert(std::ranges::find_if(idle_, is_no_smaller), std::move(arena));
    idle_bytes_ += size;
  }
}

int64_t Arenas::sweep() {
  while (true) {
    Arena lingering;
    const std::lock_guard lock(mutex_);
    if (idle_bytes_ <= kAlwaysKept) {
      return kNever;
    }
    const auto oldest = std::ranges::min_element(idle_, {}, &Arena::last_needed);
    if (oldest->last_needed + kLinger > now_nanoseconds()) {
      return oldest->last_needed + kLinger;
    }
    lingering = remove(oldest);
  }
}

void Arenas::trim() {
  while (take(0).memory.size() > 0) {}
}

}  // namespace ferrule
