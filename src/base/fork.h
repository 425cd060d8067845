#pragma once

#include <atomic>
#include <cstdint>

// The host may fork at any moment, and the child has none of the other threads. So the library uses
// these locks and never std::mutex, which the child could inherit locked.

namespace ferrule {

/// Differs between a process and each of its ancestors. Whatever cannot cross a fork, such as a
/// thread or a device, remembers the generation that it was made in.
uint32_t fork_generation();

/// While one of these exists, a fork by another thread waits, so the child never sees the work half
/// done. That work must be short, and must not wait for anything that the host could hold while it
/// forks: no callbacks, no logging, no providers, no `LongMutex`. They may nest.
class DelayFork {
 public:
  DelayFork();
  DelayFork(const DelayFork&) = delete;
  DelayFork& operator=(const DelayFork&) = delete;
  ~DelayFork();
};

/// A lock that may be held for long, or while the host or a provider is called. A fork does not
/// wait for it, and the child finds it free. So what it guards must be valid at every moment: make
/// each change under a `DelayFork`, or have the child start afresh.
class LongMutex {
 public:
  void lock();
  bool try_lock();
  void unlock();

 private:
  std::atomic<uint32_t> word_ = 0;  // The generation of the holder, above two flags.
};

/// The usual lock. Holding it delays a fork, under the rules of `DelayFork`.
class Mutex {
 public:
  void lock();
  bool try_lock();
  void unlock();

 private:
  LongMutex lock_;
};

}  // namespace ferrule
