#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

namespace ferrule {

/// The host's own way to make threads, as in `ferrule_env_options`. Empty for the system's.
struct ThreadFactory {
  void* (*start)(void* user, void (*entry)(void*), void* argument) = nullptr;
  void (*join)(void* user, void* thread) = nullptr;
  void* user = nullptr;
};

/// A background thread. Its owner calls `join`, unless a fork has left the thread behind.
class Thread {
 public:
  Thread(const ThreadFactory& factory, std::function<void()> body);
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

  /// Waits for the body to return. Called by the thread itself, it lets the thread end alone.
  void join();

 private:
  static void enter(void* thread);

  ThreadFactory factory_;
  std::function<void()> body_;
  void* handle_ = nullptr;
  std::atomic<int64_t> id_ = 0;
};

}  // namespace ferrule
