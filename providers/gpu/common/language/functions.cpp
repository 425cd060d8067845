#include "language/functions.h"

#include <numbers>
#include <string>

namespace ferrule::gpu {
namespace {

constexpr uint32_t kInfinityBits = 0x7f800000;

Expr magnitude_bits(Expr x) {
  return reinterpret(Type::kU32, x) & (~0U >> 1);
}

Expr built_in(const std::string& name, Expr x) {
  return compute(x.type(), name + "($0)", {x});
}

/// The highest power comes first.
Expr polynomial(Expr x, std::initializer_list<double> coefficients) {
  Expr result = *coefficients.begin();
  for (const double coefficient : std::span(coefficients).subspan(1)) {
    result = result * x + coefficient;
  }
  return result;
}

Expr keeping_nan(Expr x, Expr result) {
  return x.type() == Type::kF32 ? choose(is_nan(x), x, result) : result;
}

/// C++ leaves the overflow of signed integers undefined.
Expr wrapped(Expr (*operation)(Expr, Expr), Expr a, Expr b) {
  if (a.type() != Type::kI32 || b.type() != Type::kI32) {
    return operation(a, b);
  }
  return reinterpret(Type::kI32, operation(convert(Type::kU32, a), convert(Type::kU32, b)));
}

/// sin(x + quarters * pi / 2). The parts of pi / 2 have so few bits that their multiples are exact
/// up to x = 100,000, which the angles of rotary embeddings come near.
Expr turned_sine(Expr x, int quarters) {
  const Expr turns = round(x * (2 / std::numbers::pi));
  Expr rest = x;
  for (const double part : {0x1.92p0, 0x1.fap-12, std::numbers::pi / 2 - 0x1.92p0 - 0x1.fap-12}) {
    rest = compute(Type::kF32, "fma($0, $1, $2)", {turns, -part, rest});
  }
  const Expr square = rest * rest;
  const Expr sine = rest * polynomial(square, {1 / 362880.0, -1 / 5040.0, 1 / 120.0, -1 / 6.0, 1});
  const Expr cosine = polynomial(square, {1 / 40320.0, -1 / 720.0, 1 / 24.0, -0.5, 1});
  const Expr quadrant = sum(convert(Type::kI32, turns), quarters);
  const Expr result = choose((quadrant & 1) == 0, sine, cosine);
  return choose((quadrant & 2) == 0, result, -result);
}

/// Formula 7.1.26 of Abramowitz and Stegun, for x from 0 on. It is within 1.5e-7.
Expr upper_tail(Expr x) {
  const Expr t = 1 / (1 + 0.3275911 * x);
  return t * exp(-x * x) *
         polynomial(t, {1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592});
}

}  // namespace

Expr is_nan(Expr x) {
  return x.type() == Type::kF32 ? magnitude_bits(x) > kInfinityBits : Expr::boolean(false);
}

Expr is_infinite(Expr x) {
  return magnitude_bits(x) == kInfinityBits;
}

Expr min(Expr a, Expr b) {
  return choose(b < a, b, a);
}

Expr max(Expr a, Expr b) {
  return choose(b > a, b, a);
}

Expr minimum(Expr a, Expr b) {
  return keeping_nan(a, keeping_nan(b, min(a, b)));
}

Expr maximum(Expr a, Expr b) {
  return keeping_nan(a, keeping_nan(b, max(a, b)));
}

Expr clipped(Expr x, Expr low, Expr high) {
  return keeping_nan(x, min(max(x, low), high));
}

Expr lowest(Type type) {
  if (type == Type::kI64) {
    return Expr::wide(0U, 1U << 31);
  }
  return type == Type::kF32 ? Expr(-kInfinity) : Expr(INT32_MIN);
}

Expr highest(Type type) {
  if (type == Type::kI64) {
    return Expr::wide(~0U, ~0U >> 1);
  }
  return type == Type::kF32 ? Expr(kInfinity) : Expr(INT32_MAX);
}

Expr sum(Expr a, Expr b) {
  return wrapped(operator+, a, b);
}

Expr difference(Expr a, Expr b) {
  return wrapped(operator-, a, b);
}

Expr product(Expr a, Expr b) {
  return wrapped(operator*, a, b);
}

Expr abs(Expr x) {
  return x.type() == Type::kF32 ? reinterpret(Type::kF32, magnitude_bits(x))
                                : choose(x < 0, difference(0, x), x);
}

Expr floor(Expr x) {
  return built_in("floor", x);
}

Expr round(Expr x) {
  return built_in("round", x);
}

Expr sqrt(Expr x) {
  return built_in("sqrt", x);
}

Expr exp(Expr x) {
  return built_in("exp", x);
}

Expr expm1(Expr x) {
  const Expr series = x * polynomial(x, {1 / 720.0, 1 / 120.0, 1 / 24.0, 1 / 6.0, 0.5, 1});
  return choose(abs(x) < 0.25, series, exp(x) - 1);
}

Expr log(Expr x) {
  return keeping_nan(x, choose(abs(x - 1) < 0.25, log1p(x - 1), built_in("log", x)));
}

/// Near 0 it is 2 atanh(x / (2 + x)), whose series is short.
Expr log1p(Expr x) {
  const Expr ratio = x / (2 + x);
  const Expr series = 2 * ratio * polynomial(ratio * ratio, {1 / 7.0, 1 / 5.0, 1 / 3.0, 1});
  return keeping_nan(x, choose(abs(x) < 0.25, series, built_in("log", 1 + x)));
}

/// WGSL's own is only for positive bases.
Expr pow(Expr base, Expr exponent) {
  const Expr is_whole = floor(exponent) == exponent;
  const Expr is_odd = is_whole && floor(exponent * 0.5) != exponent * 0.5;
  const Expr at_the_ends = choose((base == 0) == (exponent < 0), kInfinity, 0.0);
  const Expr magnitude = choose(base == 0 || is_infinite(base), at_the_ends,
                                compute(Type::kF32, "pow($0, $1)", {abs(base), exponent}));
  const Expr result = choose(is_odd && reinterpret(Type::kI32, base) < 0, -magnitude, magnitude);
  const Expr is_undefined =
      is_nan(base) || is_nan(exponent) || (base < 0 && !is_whole && !is_infinite(base));
  return choose(exponent == 0 || base == 1, 1.0, choose(is_undefined, kNan, result));
}

Expr sin(Expr x) {
  return turned_sine(x, 0);
}

Expr cos(Expr x) {
  return turned_sine(x, 1);
}

Expr tanh(Expr x) {
  const Expr small = expm1(-2 * abs(x));
  return keeping_nan(x, choose(x < 0, small, -small) / (2 + small));
}

Expr sigmoid(Expr x) {
  const Expr small = exp(-abs(x));
  return keeping_nan(x, choose(x < 0, small, 1) / (1 + small));
}

Expr erf(Expr x) {
  const Expr series = x * (2 * std::numbers::inv_sqrtpi) *
                      polynomial(x * x, {-1 / 1320.0, 1 / 216.0, -1 / 42.0, 0.1, -1 / 3.0, 1});
  const Expr magnitude = 1 - upper_tail(abs(x));
  return keeping_nan(x, choose(abs(x) < 0.5, series, choose(x < 0, -magnitude, magnitude)));
}

Expr erfc(Expr x) {
  const Expr tail = upper_tail(abs(x));
  return keeping_nan(x, choose(x < 0, 2 - tail, tail));
}

}  // namespace ferrule::gpu
