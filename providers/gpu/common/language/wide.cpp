#include "language/wide.h"

#include "language/functions.h"

namespace ferrule::gpu::wide {
namespace {

constexpr double kWord = 0x1p32;

/// The upper half of the product of two words, from the products of their halves.
Expr high_product(Expr a, Expr b) {
  constexpr uint32_t kHalf = 0xffff;
  const Expr first = (a >> 16) * (b & kHalf) + (((a & kHalf) * (b & kHalf)) >> 16);
  const Expr second = (a & kHalf) * (b >> 16) + (first & kHalf);
  return (a >> 16) * (b >> 16) + (first >> 16) + (second >> 16);
}

Expr from_float(Expr x) {
  const Expr is_huge = abs(x) >= kWord * kWord / 2;
  const Expr whole = choose(is_nan(x) || is_huge, 0.0, floor(abs(x)));
  const Expr high = floor(whole * (1 / kWord));
  const Expr magnitude =
      choose(is_huge, Expr::wide(~0U, ~0U >> 1),
             Expr::wide(convert(Type::kU32, whole - high * kWord), convert(Type::kU32, high)));
  return choose(x < 0, -magnitude - convert(Type::kI64, is_huge), magnitude);
}

}  // namespace

Expr add(Expr a, Expr b) {
  const Expr low = a.low() + b.low();
  return Expr::wide(low, a.high() + b.high() + convert(Type::kU32, low < a.low()));
}

Expr subtract(Expr a, Expr b) {
  return Expr::wide(a.low() - b.low(),
                    a.high() - b.high() - convert(Type::kU32, a.low() < b.low()));
}

Expr multiply(Expr a, Expr b) {
  return Expr::wide(a.low() * b.low(),
                    high_product(a.low(), b.low()) + a.low() * b.high() + a.high() * b.low());
}

Expr is_equal(Expr a, Expr b) {
  return a.low() == b.low() && a.high() == b.high();
}

Expr is_less(Expr a, Expr b) {
  return choose(a.high() == b.high(), a.low() < b.low(),
                reinterpret(Type::kI32, a.high()) < reinterpret(Type::kI32, b.high()));
}

Expr from(Expr x) {
  if (x.type() == Type::kF32) {
    return from_float(x);
  }
  return Expr::wide(reinterpret(Type::kU32, x),
                    x.type() == Type::kI32 ? reinterpret(Type::kU32, x >> 31) : Expr(0U));
}

Expr to_float(Expr x) {
  const Expr magnitude = choose(x < 0, -x, x);
  const Expr sum =
      convert(Type::kF32, magnitude.high()) * kWord + convert(Type::kF32, magnitude.low());
  return choose(x < 0, -sum, sum);
}

}  // namespace ferrule::gpu::wide
