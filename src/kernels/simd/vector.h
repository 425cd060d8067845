#pragma once

// The vocabulary of the primitives. The headers in this folder are parts of primitives.cpp, which
// is compiled once for each instruction set, into the namespace that FERRULE_ISA names.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>

#include "kernels/internal/primitives.h"
#include "support/integers.h"

#ifndef FERRULE_ISA
#define FERRULE_ISA baseline
#endif

#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLE_PCLMUL_AES
#define HWY_IS_DEBUG_BUILD 0  // Its assertions would need Highway's library.
#include <hwy/highway.h>

/// Goes after the parameters of a lambda that handles vectors.
#define FERRULE_LAMBDA HWY_ATTR __attribute__((always_inline))

/// Goes before a loop of fixed length, so that the arrays that it indexes can live in registers.
#define FERRULE_UNROLL HWY_UNROLL(32)

HWY_BEFORE_NAMESPACE();
namespace ferrule::kernels::FERRULE_ISA {

namespace hn = hwy::HWY_NAMESPACE;

#if HWY_HAVE_SCALABLE
#error "The primitives need vectors of a fixed length. Build without SVE or RVV as the baseline."
#endif

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

inline constexpr Floats kFloats;
inline constexpr int kLanes = static_cast<int>(hn::MaxLanes(kFloats));
inline constexpr int kRegisters = kLanes >= 16 || HWY_ARCH_ARM_A64 ? 32 : 16;
/// Whether `SomeLanes` costs no more than `AllLanes`, and may have them all.
inline constexpr bool kHasFreeMasks = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
/// A sum with this has no bits for a fraction, and holds a small whole number in its lowest bits.
inline constexpr float kRounder = 0x1.8p23F;

HWY_INLINE Vector splat(float value) {
  return hn::Set(kFloats, value);
}

HWY_INLINE Vector zeros() {
  return hn::Zero(kFloats);
}

HWY_INLINE Vector load(const float* source) {
  return hn::LoadU(kFloats, source);
}

HWY_INLINE void store(Vector value, float* target) {
  hn::StoreU(value, kFloats, target);
}

/// Asks for the line that is `bytes` further on, which may be past the end of anything.
HWY_INLINE void prefetch_beyond(const void* address, uintptr_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(address) + bytes));
}

HWY_INLINE float sum_of_lanes(Vector value) {
  return hn::GetLane(hn::SumOfLanes(kFloats, value));
}

// Highway leaves open what Min and Max make of NaN. On x86 they give their second operand.
inline constexpr bool kMinMaxKeepSecond = HWY_ARCH_X86 && HWY_TARGET < HWY_EMU128;

/// The larger of the two, and NaN where `value` is NaN.
HWY_INLINE Vector at_least(Vector value, Vector bound) {
  return kMinMaxKeepSecond ? hn::Max(bound, value)
                           : hn::IfThenElse(hn::Lt(value, bound), bound, value);
}

/// The larger of the two, and NaN where either is. A true mask is all ones, which is a NaN.
HWY_INLINE Vector larger_or_nan(Vector a, Vector b) {
  return hn::Or(at_least(a, b), hn::VecFromMask(kFloats, hn::IsNaN(b)));
}

/// The smaller of the two, and NaN where `value` is NaN.
HWY_INLINE Vector at_most(Vector value, Vector bound) {
  return kMinMaxKeepSecond ? hn::Min(bound, value)
                           : hn::IfThenElse(hn::Gt(value, bound), bound, value);
}

/// Access to every lane of a vector in memory. Loops are written once for this and `SomeLanes`.
struct AllLanes {
  HWY_INLINE Vector load(const float* source) const { return hn::LoadU(kFloats, source); }
  HWY_INLINE void store(Vector value, float* target) const { hn::StoreU(value, kFloats, target); }
  HWY_INLINE Vector keep(Vector value, Vector /*others*/) const { return value; }
};

/// Access to the first `count` lanes, fewer than all, which leaves the memory after them alone.
struct SomeLanes {
  int64_t count;

  // Where masked accesses may fault, these go through memory, and are kept out of the hot code.
#if HWY_MEM_OPS_MIGHT_FAULT
  HWY_INLINE Vector load(const float* source) const {
    // AVX2 has a true masked load, which can fault only by reaching into another page.
    constexpr uintptr_t kPage = 4096;
    if (HWY_TARGET == HWY_AVX2 &&
        reinterpret_cast<uintptr_t>(source) % kPage <= kPage - sizeof(Vector)) {
      return hn::MaskedLoad(hn::FirstN(kFloats, count), kFloats, source);
    }
    return load_by_lanes(source);
  }

  HWY_NOINLINE Vector load_by_lanes(const float* source) const {
    float lanes[kLanes] = {};
    FERRULE_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      if (lane < count) {
        lanes[lane] = source[lane];
      }
    }
    return hn::LoadU(kFloats, lanes);
  }

  HWY_NOINLINE void store(Vector value, float* target) const {
    float lanes[kLanes];
    hn::StoreU(value, kFloats, lanes);
    int done = 0;
    FERRULE_UNROLL
    for (int piece = kLanes / 2; piece > 0; piece /= 2) {
      if ((count & piece) != 0) {
        std::memcpy(target + done, lanes + done, piece * sizeof(float));
        done += piece;
      }
    }
  }
#else
  HWY_INLINE Vector load(const float* source) const {
    return hn::MaskedLoad(hn::FirstN(kFloats, count), kFloats, source);
  }

  HWY_INLINE void store(Vector value, float* target) const {
    hn::BlendedStore(value, hn::FirstN(kFloats, count), kFloats, target);
  }
#endif

  /// `value` in these lanes, and `others` in the rest.
  HWY_INLINE Vector keep(Vector value, Vector others) const {
    return hn::IfThenElse(hn::FirstN(kFloats, count), value, others);
  }
};

/// Calls `body(index, lanes)` for each vector of `count` elements.
template <typename Body>
HWY_INLINE void for_each_vector(int64_t count, const Body& body) {
  int64_t index = 0;
  for (; index + kLanes <= count; index += kLanes) {
    body(index, AllLanes{});
  }
  if (kLanes > 1 && index < count) {
    body(index, SomeLanes{count - index});
  }
}

}  // namespace ferrule::kernels::FERRULE_ISA
HWY_AFTER_NAMESPACE();
