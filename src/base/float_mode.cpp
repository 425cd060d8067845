#include "base/float_mode.h"

namespace ferrule {
namespace {

#if defined(__x86_64__)

// MXCSR. Its low six bits only record what has happened.
constexpr uint64_t kStandardControl = 0x1f80;
constexpr uint64_t kFlushControl = 0x8040;  // Flush to zero, and denormals are zero.
constexpr uint64_t kStatusBits = 0x3f;

uint64_t float_control() {
  return __builtin_ia32_stmxcsr();
}

void set_float_control(uint64_t control) {
  __builtin_ia32_ldmxcsr(static_cast<unsigned>(control));
}

#elif defined(__aarch64__)

// FPCR.
constexpr uint64_t kStandardControl = 0;
constexpr uint64_t kFlushControl = 1 << 24;
constexpr uint64_t kStatusBits = 0;

uint64_t float_control() {
  uint64_t control = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(control));
  return control;
}

void set_float_control(uint64_t control) {
  __asm__ volatile("msr fpcr, %0" : : "r"(control));
}

#endif

}  // namespace

FloatMode::FloatMode(bool flush_denormals) : previous_(float_control()) {
  const uint64_t wanted = kStandardControl | (flush_denormals ? kFlushControl : 0);
  changed_ = (previous_ & ~kStatusBits) != wanted;
  if (changed_) {
    set_float_control(wanted);
  }
}

FloatMode::~FloatMode() {
  if (changed_) {
    set_float_control(previous_);
  }
}

}  // namespace ferrule
