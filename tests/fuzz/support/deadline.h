#pragma once

#include <functional>

namespace ferrule::fuzz {

/// Bounds the work on one input in processor time, which a busy machine does not stretch. After a
/// tenth of a second it calls `cancel`, from a signal handler. If it is still alive five seconds
/// later it aborts, which makes the input a finding. Only one may exist at a time.
class Deadline {
 public:
  explicit Deadline(std::function<void()> cancel = [] {});
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;
  ~Deadline();

 private:
  static void tick(int signal);

  std::function<void()> cancel_;
  int ticks_ = 0;
};

}  // namespace ferrule::fuzz
