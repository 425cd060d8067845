// Mathematical functions of one element.

#include <array>
#include <cmath>

#include "ops/builder.h"
#include "ops/elementwise/map.h"
#include "ops/elementwise/scalar.h"

namespace ferrule {
namespace {

/// Unlike std::floor, this vectorises on every instruction set.
template <typename T>
T floored(T x) {
  const T nearest = rounded(x);
  return nearest > x ? nearest - 1 : nearest;
}

double hyperbolic_tangent(double x) {
  return std::tanh(x);
}

/// Several times as quick as libm's. A double has the bits to spare for the cancellation.
float hyperbolic_tangent(float x) {
  const double e = std::exp(-2.0 * std::abs(x));
  return std::abs(x) < 0x1p-13F ? x : std::copysign(static_cast<float>((1 - e) / (1 + e)), x);
}

class IsInf {
 public:
  explicit IsInf(const Attributes& attributes)
      : negative_(attributes.flag("detect_negative", true)),
        positive_(attributes.flag("detect_positive", true)) {}

  template <typename T>
  bool operator()(T x) const {
    return (negative_ && x == kLowest<T>) || (positive_ && x == kHighest<T>);
  }

 private:
  bool negative_;
  bool positive_;
};

struct Sign {
  template <typename T>
  T operator()(T x) const {
    return x > 0 ? T(1) : is_negative(x) ? T(-1) : x;
  }
};

/// Opset 9 allows integers too.
constexpr OperatorSpec erf_spec() {
  OperatorSpec spec = map_spec<kLibm>("Erf", [](auto x) { return std::erf(x); });
  spec.lower = [](Builder& builder, const Node& node) -> Values {
    const ElementType element = node.input(0)->type.element;
    if (!kIntegers.has(element)) {
      return {};
    }
    Value* result = builder.add("Erf", {builder.cast(node.input(0), ElementType::kFloat64)});
    return {builder.cast(result, element)};
  };
  return spec;
}

constexpr MapOptions kAnyNumberType = {.elements = kNumbers};

}  // namespace

OperatorTable unary_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      map_spec<kAnyNumberType, contents::absolute>("Abs", [](auto x) { return absolute(x); }),
      map_spec<kSigned, contents::negate>("Neg", [](auto x) { return negated(x); }),
      map_spec<Sign, kAnyNumberType>("Sign"),
      map_spec("Ceil", [](auto x) { return -floored(-x); }),
      map_spec("Floor", [](auto x) { return floored(x); }),
      map_spec("Round", [](auto x) { return rounded(x); }),
      map_spec("Reciprocal", [](auto x) { return 1 / x; }),
      map_spec("Sqrt", [](auto x) { return std::sqrt(x); }),
      map_spec("IsNaN", [](auto x) { return is_nan(x); }),
      map_spec<IsInf>("IsInf"),
      map_spec<kLibm>("Exp", [](auto x) { return std::exp(x); }),
      map_spec<kLibm>("Expm1", [](auto x) { return std::expm1(x); }),
      map_spec<kLibm>("Log", [](auto x) { return std::log(x); }),
      map_spec<kLibm>("Log1p", [](auto x) { return std::log1p(x); }),
      map_spec<kLibm>("Sin", [](auto x) { return std::sin(x); }),
      map_spec<kLibm>("Cos", [](auto x) { return std::cos(x); }),
      map_spec<kLibm>("Tan", [](auto x) { return std::tan(x); }),
      map_spec<kLibm>("Asin", [](auto x) { return std::asin(x); }),
      map_spec<kLibm>("Acos", [](auto x) { return std::acos(x); }),
      map_spec<kLibm>("Atan", [](auto x) { return std::atan(x); }),
      map_spec<kLibm>("Sinh", [](auto x) { return std::sinh(x); }),
      map_spec<kLibm>("Cosh", [](auto x) { return std::cosh(x); }),
      map_spec<kLibm>("Tanh", [](auto x) { return hyperbolic_tangent(x); }),
      map_spec<kLibm>("Asinh", [](auto x) { return std::asinh(x); }),
      map_spec<kLibm>("Acosh", [](auto x) { return std::acosh(x); }),
      map_spec<kLibm>("Atanh", [](auto x) { return std::atanh(x); }),
      erf_spec(),
  });
  return kTable;
}

}  // namespace ferrule
