#pragma once

#include <cstdint>

namespace ferrule {

/// For its lifetime, the thread rounds to nearest, traps nothing, and keeps or flushes denormal
/// numbers as told. So a result does not depend on what the host has set on one of the threads.
class FloatMode {
 public:
  /// Changes nothing.
  FloatMode() = default;
  explicit FloatMode(bool flush_denormals);
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;
  ~FloatMode();

 private:
  uint64_t previous_ = 0;
  bool changed_ = false;
};

}  // namespace ferrule
