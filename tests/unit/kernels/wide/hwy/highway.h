#pragma once

// A stand-in for Highway with 16 lanes in plain loops. With it the primitives take the tile shapes
// and the masked accesses that they have on AVX-512, on a machine that lacks it.
// tools/test_kernels_emulated.sh puts it on the include path; nothing else uses it.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

#define HWY_NAMESPACE wide
#define HWY_BEFORE_NAMESPACE() static_assert(true)
#define HWY_AFTER_NAMESPACE() static_assert(true)
#define HWY_ATTR
#define HWY_INLINE inline
#define HWY_NOINLINE __attribute__((noinline))
#define HWY_UNROLL(factor)
#define HWY_LIKELY(condition) (condition)
#define HWY_UNLIKELY(condition) (condition)
#define HWY_ARCH_X86 0
#define HWY_ARCH_ARM_A64 0
#define HWY_HAVE_SCALABLE 0
#define HWY_MEM_OPS_MIGHT_FAULT 0
// This selects the transposition by elements. Its blocks do not depend on the lanes.
#define HWY_TARGET 1
#define HWY_SCALAR 1
#define HWY_EMU128 2

// NOLINTBEGIN(readability-identifier-naming): the names are Highway's.
namespace hwy::wide {

inline constexpr size_t kLanes = 16;

template <typename T>
struct ScalableTag {
  using Lanes = std::array<T, kLanes>;
};
template <typename Tag>
using Vec = typename Tag::Lanes;
template <typename Tag>
using RebindToSigned = ScalableTag<int32_t>;

using D = ScalableTag<float>;
using V = Vec<D>;
using Mask = std::array<bool, kLanes>;

/// The vector whose lane i is `lane(i)`.
template <typename Lane>
__attribute__((noinline)) auto each(const Lane& lane) {
  std::array<decltype(lane(0)), kLanes> result;
  for (size_t i = 0; i < kLanes; ++i) {
    result[i] = lane(i);
  }
  return result;
}

// clang-format off
constexpr size_t MaxLanes(D) { return kLanes; }
inline V Set(D, float value) { return each([&](size_t) { return value; }); }
inline V Zero(D) { return {}; }
inline float GetLane(const V& a) { return a[0]; }

inline V Add(const V& a, const V& b) { return each([&](size_t i) { return a[i] + b[i]; }); }
inline V Sub(const V& a, const V& b) { return each([&](size_t i) { return a[i] - b[i]; }); }
inline V Mul(const V& a, const V& b) { return each([&](size_t i) { return a[i] * b[i]; }); }
inline V Div(const V& a, const V& b) { return each([&](size_t i) { return a[i] / b[i]; }); }
inline V Neg(const V& a) { return each([&](size_t i) { return -a[i]; }); }
inline V Abs(const V& a) { return each([&](size_t i) { return std::abs(a[i]); }); }
inline V Sqrt(const V& a) { return each([&](size_t i) { return std::sqrt(a[i]); }); }
inline V Min(const V& a, const V& b) { return each([&](size_t i) { return std::min(b[i], a[i]); }); }
inline V Max(const V& a, const V& b) { return each([&](size_t i) { return std::max(b[i], a[i]); }); }

inline Mask Lt(const V& a, const V& b) { return each([&](size_t i) { return a[i] < b[i]; }); }
inline Mask Gt(const V& a, const V& b) { return Lt(b, a); }
inline Mask IsNaN(const V& a) { return each([&](size_t i) { return std::isnan(a[i]); }); }
inline Mask FirstN(D, size_t count) { return each([&](size_t i) { return i < count; }); }
// clang-format on

inline V MulAdd(const V& a, const V& b, const V& c) {
  return each([&](size_t i) { return std::fma(a[i], b[i], c[i]); });
}

inline V NegMulAdd(const V& a, const V& b, const V& c) {
  return MulAdd(Neg(a), b, c);
}

inline V CopySign(const V& size, const V& sign) {
  return each([&](size_t i) { return std::copysign(size[i], sign[i]); });
}

inline V IfThenElse(const Mask& mask, const V& yes, const V& no) {
  return each([&](size_t i) { return mask[i] ? yes[i] : no[i]; });
}

inline V IfThenElseZero(const Mask& mask, const V& yes) {
  return IfThenElse(mask, yes, {});
}

inline V VecFromMask(D tag, const Mask& mask) {
  return IfThenElseZero(mask, Set(tag, std::bit_cast<float>(-1)));
}

template <typename Tag, typename Lanes>
Vec<Tag> BitCast(Tag /*tag*/, const Lanes& a) {
  return std::bit_cast<Vec<Tag>>(a);
}

template <int kBits>
Vec<RebindToSigned<D>> ShiftLeft(const Vec<RebindToSigned<D>>& a) {
  return each([&](size_t i) { return a[i] << kBits; });
}

inline V Or(const V& a, const V& b) {
  return each([&](size_t i) {
    return std::bit_cast<float>(std::bit_cast<int32_t>(a[i]) | std::bit_cast<int32_t>(b[i]));
  });
}

inline V SumOfLanes(D tag, V a) {
  for (size_t half = kLanes / 2; half > 0; half /= 2) {
    a = each([&](size_t i) { return a[i] + a[i ^ half]; });
  }
  return Set(tag, a[0]);
}

inline V MaxOfLanes(D tag, const V& a) {
  return Set(tag, *std::max_element(a.begin(), a.end()));
}

inline V MaskedLoad(const Mask& mask, D /*tag*/, const float* source) {
  return each([&](size_t i) { return mask[i] ? source[i] : 0; });
}

inline void BlendedStore(const V& a, const Mask& mask, D /*tag*/, float* target) {
  for (size_t i = 0; i < kLanes; ++i) {
    if (mask[i]) {
      target[i] = a[i];
    }
  }
}

inline V LoadU(D /*tag*/, const float* source) {
  return each([&](size_t i) { return source[i]; });
}

inline void StoreU(const V& a, D /*tag*/, float* target) {
  std::copy(a.begin(), a.end(), target);
}

}  // namespace hwy::wide
// NOLINTEND(readability-identifier-naming)
