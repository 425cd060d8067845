#include "base/fork.h"

#include <pthread.h>

#include <climits>
#include <ctime>

#include "base/system.h"

namespace ferrule {
namespace {

constexpr uint32_t kHeld = 1;
constexpr uint32_t kContended = 2;
constexpr uint32_t kForking = 1U << 31;

std::atomic<uint32_t> generation_of_process = 0;

/// The number of threads that delay a fork, or `kForking`. A fork that waits keeps nobody out,
/// which is what lets delays nest.
std::atomic<uint32_t> fork_gate = 0;

void begin_delay() {
  uint32_t gate = fork_gate.load();
  do {
    while (gate == kForking) {
      sleep_while_equal(fork_gate, kForking);
      gate = fork_gate.load();
    }
  } while (!fork_gate.compare_exchange_weak(gate, gate + 1));
}

void end_delay() {
  fork_gate.fetch_sub(1);
}

void before_fork() {
  const timespec moment{.tv_sec = 0, .tv_nsec = 20'000};
  for (uint32_t open = 0; !fork_gate.compare_exchange_strong(open, kForking); open = 0) {
    nanosleep(&moment, nullptr);
  }
}

void in_parent() {
  fork_gate.store(0);
  wake_sleepers(fork_gate, INT_MAX);
}

void in_child() {
  generation_of_process.fetch_add(1);
  fork_gate.store(0);
}

// The C library forgets the handlers of a shared library when it is unloaded.
[[gnu::constructor]] void watch_forks() {
  pthread_atfork(before_fork, in_parent, in_child);
}

uint32_t held_word() {
  return fork_generation() << 2 | kHeld;
}

}  // namespace

uint32_t fork_generation() {
  return generation_of_process.load(std::memory_order_relaxed);
}

DelayFork::DelayFork() {
  begin_delay();
}

DelayFork::~DelayFork() {
  end_delay();
}

bool LongMutex::try_lock() {
  uint32_t word = word_.load(std::memory_order_relaxed);
  return (word & ~kContended) != held_word() &&
         word_.compare_exchange_strong(word, held_word(), std::memory_order_acquire);
}

void LongMutex::lock() {
  if (try_lock()) {
    return;
  }
  const uint32_t contended = held_word() | kContended;
  while ((word_.exchange(contended, std::memory_order_acquire) | kContended) == contended) {
    sleep_while_equal(word_, contended);
  }
}

void LongMutex::unlock() {
  if ((word_.exchange(0, std::memory_order_release) & kContended) != 0) {
    wake_sleepers(word_, 1);
  }
}

void Mutex::lock() {
  // A thread that waits for the lock does not delay a fork: under contention, one always would.
  while (!try_lock()) {
    lock_.lock();
    lock_.unlock();
  }
}

bool Mutex::try_lock() {
  begin_delay();
  const bool locked = lock_.try_lock();
  if (!locked) {
    end_delay();
  }
  return locked;
}

void Mutex::unlock() {
  lock_.unlock();
  end_delay();
}

}  // namespace ferrule
