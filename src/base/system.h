#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

// Clocks, environment variables, and what threads need of the operating system.

namespace ferrule {

/// Nanoseconds on a clock that never goes back.
int64_t now_nanoseconds();

/// The same clock, up to a few milliseconds behind, and quicker to read.
int64_t coarse_nanoseconds();

/// The date and time of day, in a format of `strftime`'s. Empty if that takes a kilobyte.
std::string local_time_as(const std::string& format);

/// A time that does not come.
inline constexpr int64_t kNever = INT64_MAX;

/// The value of an environment variable, or nothing if it is unset or empty.
std::optional<std::string> environment_variable(const char* name);

int64_t process_id();
int64_t thread_id();

/// Names the calling thread for debuggers and `top`, and leaves signals to the host's threads.
void become_background_thread(const char* name);

/// Sleeps while `word` holds `expected`, at most until `deadline`. It may return early, so callers
/// loop.
void sleep_while_equal(const std::atomic<uint32_t>& word, uint32_t expected,
                       int64_t deadline = kNever);

/// Wakes up to `count` threads that sleep on `word`.
void wake_sleepers(const std::atomic<uint32_t>& word, int count);

/// Tells the core that the thread is in a spin loop.
inline void pause_core() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

}  // namespace ferrule
