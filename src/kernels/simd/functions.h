#pragma once

#include <cfloat>
#include <cmath>

#include "kernels/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace ferrule::kernels::FERRULE_ISA {

// The polynomials are minimax fits or Taylor series, with the highest power first.

template <size_t kTerms>
HWY_INLINE Vector polynomial(Vector x, const float (&coefficients)[kTerms]) {
  Vector sum = splat(coefficients[0]);
  FERRULE_UNROLL
  for (size_t term = 1; term < kTerms; ++term) {
    sum = hn::MulAdd(sum, x, splat(coefficients[term]));
  }
  return sum;
}

/// Adding this to a small number rounds it to an integer n, and leaves n + 127 in the low bits.
inline constexpr float kExponentMagic = kRounder + 127;

/// 2^n from n + kExponentMagic, for n in [-127, 127]. The lowest gives zero.
HWY_INLINE Vector power_of_two(Vector magic_sum) {
  const hn::RebindToSigned<Floats> integers;
  return hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(integers, magic_sum)));
}

/// e^x / 2^halvings, for x that keeps that below 2^127.5. It is zero for x below -87.7.
HWY_INLINE Vector scaled_exp(Vector x, Vector halvings) {
  static constexpr float kSeries[] = {0.00138144207F, 0.00836880412F, 0.0416683964F, 0.166665196F,
                                      0.49999994F,    1.0F,           1.0F};
  x = at_least(x, splat(-88.0F));
  const Vector magic_sum = hn::MulAdd(x, splat(1.44269504F), splat(kExponentMagic));
  const Vector n = hn::Sub(magic_sum, splat(kExponentMagic));
  // ln 2 in two parts, the first so short that its product with n is exact.
  const Vector rough = hn::MulAdd(n, splat(-0.693359375F), x);
  const Vector rest = hn::MulAdd(n, splat(2.12194440e-4F), rough);
  return hn::Mul(polynomial(rest, kSeries), power_of_two(hn::Sub(magic_sum, halvings)));
}

HWY_INLINE Vector exp_of_nonpositive(Vector x) {
  return scaled_exp(x, zeros());
}

HWY_INLINE Vector exp(Vector x) {
  // The largest results need 2^128, which is no float, so they are halved and doubled again.
  const Vector halvings = hn::IfThenElseZero(hn::Gt(x, zeros()), splat(1));
  return hn::Mul(scaled_exp(at_most(x, splat(89)), halvings), hn::Add(halvings, splat(1)));
}

HWY_INLINE Vector sigmoid(Vector x) {
  const Vector small = exp_of_nonpositive(hn::Neg(hn::Abs(x)));
  return hn::Div(hn::IfThenElse(hn::Lt(x, zeros()), small, splat(1)), hn::Add(small, splat(1)));
}

HWY_INLINE Vector tanh(Vector x) {
  static constexpr float kSeries[] = {-0.00571688218F, 0.0206504501F, -0.0537434593F,
                                      0.133314908F,    -0.333332837F, 1.0F};
  const Vector size = hn::Abs(x);
  const Vector near = hn::Mul(size, polynomial(hn::Mul(x, x), kSeries));
  const Vector small = exp_of_nonpositive(hn::Mul(size, splat(-2)));
  const Vector far = hn::Div(hn::Sub(splat(1), small), hn::Add(splat(1), small));
  return hn::CopySign(hn::IfThenElse(hn::Lt(size, splat(0.625F)), near, far), x);
}

/// Where `normal_tail` has reached zero.
inline constexpr float kTailEnd = 12;

/// The chance that a standard normal variable exceeds u, for u in [0, kTailEnd], to within 1e-7.
HWY_INLINE Vector normal_tail(Vector u) {
  static constexpr float kLog2OfTail[] = {-1.25772362e-06F, 2.12015821e-05F, -0.000105193227F,
                                          -0.000315436657F, 0.00726958737F,  -0.0526174046F,
                                          -0.459176093F,    -1.15110791F,    -1.0F};
  static constexpr float kExp2[] = {0.00132646924F, 0.0096715223F, 0.0555073395F,
                                    0.240222424F,   0.693147004F,  1.0F};
  const Vector power = at_least(polynomial(u, kLog2OfTail), splat(-127));
  const Vector magic_sum = hn::Add(power, splat(kExponentMagic));
  const Vector rest = hn::Sub(power, hn::Sub(magic_sum, splat(kExponentMagic)));
  return hn::Mul(polynomial(rest, kExp2), power_of_two(magic_sum));
}

HWY_INLINE Vector erf(Vector x) {
  static constexpr float kSeries[] = {-0.000620311475F, 0.00503215659F, -0.0267914478F,
                                      0.112824552F,     -0.376125515F,  1.12837911F};
  const Vector size = hn::Abs(x);
  const Vector near = hn::Mul(size, polynomial(hn::Mul(x, x), kSeries));
  const Vector tail = normal_tail(at_most(hn::Mul(size, splat(1.41421356F)), splat(kTailEnd)));
  const Vector far = hn::MulAdd(tail, splat(-2), splat(1));
  return hn::CopySign(hn::IfThenElse(hn::Lt(size, splat(0.875F)), near, far), x);
}

/// GELU falls short of Relu by |x| times the tail at |x|, on both sides of zero.
HWY_INLINE Vector gelu(Vector x) {
  const Vector size = at_most(hn::Abs(x), splat(kTailEnd));
  return hn::NegMulAdd(size, normal_tail(size), at_least(x, zeros()));
}

/// (1 + tanh(y)) / 2 is sigmoid(2y).
HWY_INLINE Vector gelu_tanh(Vector x) {
  constexpr float kSlope = 1.59576912F;  // 2 sqrt(2 / pi)
  const Vector factor = hn::MulAdd(hn::Mul(x, x), splat(kSlope * 0.044715F), splat(kSlope));
  return hn::Mul(x, sigmoid(hn::Mul(x, factor)));
}

/// `result` in the lanes that are `is_usual`, and the C library's in the others.
HWY_INLINE Vector or_else(hn::Mask<Floats> is_usual, Vector result, float (*exact)(float),
                          Vector x) {
  if (HWY_LIKELY(hn::AllTrue(kFloats, is_usual))) {
    return result;
  }
  float lanes[kLanes];
  store(x, lanes);
  for (float& lane : lanes) {
    lane = exact(lane);
  }
  return hn::IfThenElse(is_usual, result, load(lanes));
}

/// x is 2^n m, with m within a factor of sqrt(2) of 1, and ln m is 2 artanh((m - 1) / (m + 1)).
HWY_INLINE Vector log(Vector x) {
  static constexpr float kSeries[] = {2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3};
  const hn::RebindToSigned<Floats> integers;
  const auto bits = hn::BitCast(integers, x);
  const auto power = hn::ShiftRight<23>(hn::Sub(bits, hn::BitCast(integers, splat(0.70710678F))));
  const Vector m = hn::BitCast(kFloats, hn::Sub(bits, hn::ShiftLeft<23>(power)));
  const Vector n = hn::ConvertTo(kFloats, power);
  const Vector s = hn::Div(hn::Sub(m, splat(1)), hn::Add(m, splat(1)));
  const Vector square = hn::Mul(s, s);
  const Vector rest = hn::MulAdd(hn::Mul(s, square), polynomial(square, kSeries),
                                 hn::Mul(n, splat(-2.12194440e-4F)));
  const Vector result = hn::Add(hn::MulAdd(n, splat(0.693359375F), hn::Add(s, s)), rest);
  return or_else(hn::And(hn::Ge(x, splat(FLT_MIN)), hn::Le(x, splat(FLT_MAX))), result, ::logf, x);
}

template <bool kIsCosine>
HWY_INLINE Vector sine(Vector x) {
  static constexpr float kSeries[] = {
      1.0F / 6227020800.0F, -1.0F / 39916800, 1.0F / 362880, -1.0F / 5040,
      1.0F / 120,           -1.0F / 6,        1.0F};
  // The first three parts of pi have ten bits, so their products are exact up to kLargest.
  static constexpr float kPi[] = {0x1.92p+1F, 0x1.fbp-11F, 0x1.51p-21F, 0x1.0b4612p-33F};
  constexpr float kLargest = 16384;
  const Vector shift = splat(kIsCosine ? 0.5F : 0.0F);
  const Vector magic_sum = hn::Add(hn::MulAdd(x, splat(0.318309886F), shift), splat(kRounder));
  const Vector half_turns = hn::Sub(hn::Sub(magic_sum, splat(kRounder)), shift);
  Vector rest = x;
  FERRULE_UNROLL
  for (const float part : kPi) {
    rest = hn::NegMulAdd(half_turns, splat(part), rest);
  }
  const hn::RebindToSigned<Floats> integers;
  const Vector sign = hn::BitCast(kFloats, hn::ShiftLeft<31>(hn::BitCast(integers, magic_sum)));
  // Rounding may pass 1, which Asin or Sqrt(1 - y * y) would make NaN of.
  const Vector size =
      at_most(hn::Abs(hn::Mul(rest, polynomial(hn::Mul(rest, rest), kSeries))), splat(1));
  return or_else(hn::Le(hn::Abs(x), splat(kLargest)), hn::CopySign(size, hn::Xor(rest, sign)),
                 kIsCosine ? ::cosf : ::sinf, x);
}

HWY_INLINE Vector hard_sigmoid(Vector x, Vector slope, Vector offset) {
  return at_most(at_least(hn::MulAdd(x, slope, offset), zeros()), splat(1));
}

}  // namespace ferrule::kernels::FERRULE_ISA
HWY_AFTER_NAMESPACE();
