#include "base/system.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <ctime>

namespace ferrule {
namespace {

constexpr int64_t kSecond = 1'000'000'000;

int64_t read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

}  // namespace

int64_t now_nanoseconds() {
  return read_clock(CLOCK_MONOTONIC);
}

int64_t coarse_nanoseconds() {
  return read_clock(CLOCK_MONOTONIC_COARSE);
}

std::string local_time_as(const std::string& format) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  std::array<char, 1024> buffer{};
  return {buffer.data(), std::strftime(buffer.data(), buffer.size(), format.c_str(), &local)};
}

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') {
    return std::nullopt;
  }
  return value;
}

int64_t process_id() {
  return getpid();
}

int64_t thread_id() {
  return syscall(SYS_gettid);
}

void become_background_thread(const char* name) {
  pthread_setname_np(pthread_self(), name);
  sigset_t signals;
  sigfillset(&signals);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) {
    sigdelset(&signals, fault);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

void sleep_while_equal(const std::atomic<uint32_t>& word, uint32_t expected, int64_t deadline) {
  const timespec time{.tv_sec = deadline / kSecond, .tv_nsec = deadline % kSecond};
  syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, expected,
          deadline == kNever ? nullptr : &time, nullptr, FUTEX_BITSET_MATCH_ANY);
}

void wake_sleepers(const std::atomic<uint32_t>& word, int count) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, count, nullptr, nullptr, 0);
}

}  // namespace ferrule
