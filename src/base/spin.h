#pragma once

#include <cstdint>

#include "base/system.h"

namespace ferrule {

/// Long enough to bridge the serial gap between two kernels, and about the cost of a wake-up.
inline constexpr int64_t kSpinNanoseconds = 80'000;

/// Polls `done` for a short time by the clock, and returns its last answer.
template <typename Condition>
bool spin_until(const Condition& done) {
  constexpr int kPollsPerClockReading = 32;
  if (done()) {
    return true;
  }
  const int64_t deadline = now_nanoseconds() + kSpinNanoseconds;
  do {
    for (int poll = 0; poll < kPollsPerClockReading; ++poll) {
      pause_core();
      if (done()) {
        return true;
      }
    }
  } while (now_nanoseconds() < deadline);
  return false;
}

}  // namespace ferrule
