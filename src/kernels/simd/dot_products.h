#pragma once

// The instructions that multiply four bytes in each lane and add them up: VNNI on x86, and SDOT on
// Arm. Highway has neither. In assembly they need no compiler flag, so the build only has to define
// FERRULE_DOT_PRODUCTS for the copies of integer_primitives.cpp that may use them.

#include "kernels/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace ferrule::kernels::FERRULE_ISA {

/// What `add_dot_products` wants taken from unsigned codes, which is done by flipping this bit.
inline constexpr uint8_t kDotBias = HWY_ARCH_ARM ? 0x80 : 0;

#ifdef FERRULE_DOT_PRODUCTS

inline constexpr bool kHasDotProducts = true;

/// Multiplies the bytes of `codes` with the signed ones of `numbers`, and adds each four to an
/// int32 of `sums`. The codes are unsigned if kDotBias is 0, and otherwise signed.
HWY_INLINE Vector add_dot_products(Vector codes, Vector numbers, Vector sums) {
#if HWY_ARCH_ARM
  asm(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
      : "+w"(sums.raw)
      : "w"(codes.raw), "w"(numbers.raw));
#elif HWY_TARGET == HWY_AVX2
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums.raw) : "x"(codes.raw), "x"(numbers.raw));
#else
  asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(codes.raw), "v"(numbers.raw));
#endif
  return sums;
}

#else

inline constexpr bool kHasDotProducts = false;

Vector add_dot_products(Vector codes, Vector numbers, Vector sums);

#endif

}  // namespace ferrule::kernels::FERRULE_ISA
HWY_AFTER_NAMESPACE();
