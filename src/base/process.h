#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/descriptor.h"
#include "base/fork.h"

namespace ferrule {

/// The number under which a child finds the descriptor that it was given.
inline constexpr int kInheritedDescriptor = 3;

/// A status as `wait` gives it, or this if it is not known.
inline constexpr int kUnknownStatus = -1;

/// "was killed by signal 11 (SIGSEGV)" or "exited with status 3", for a known status.
std::string describe_status(int status);

/// A program that this process started. Any thread may use it, but not the child of a fork.
class ChildProcess {
 public:
  /// Starts the program `arguments[0]`, with this process's id as a last argument, in a process
  /// group of its own, so that a terminal's signals miss it. If the program calls `adopt_parent`,
  /// it is killed when the calling *thread* ends.
  void start(std::span<const std::string> arguments, const Descriptor& inherited);

  /// Waits for it to end, at most for `nanoseconds`, and then leaves no zombie. The status is
  /// unknown if the host ignores SIGCHLD or has waited for it first.
  std::optional<int> wait(int64_t nanoseconds);

  /// Kills it unless it has ended, and waits for that, but not for one that is stuck in a driver.
  void kill();

 private:
  /// The caller holds the lock.
  void poll_status();

  Mutex mutex_;
  int id_ = 0;  // Unless it is running, 0.
  int status_ = kUnknownStatus;
};

/// In a program that `ChildProcess` started, given its last argument: has it die with the thread
/// that started it, closes whatever else it inherited, and returns the descriptor meant for it.
Descriptor adopt_parent(const char* parent);

/// Has this process write its status to `word` as it crashes or calls `exit`, for a parent that
/// cannot learn it by waiting.
void record_status_in(std::atomic<int>& word);

}  // namespace ferrule
