// Operators that make each element from those at the same place of their broadcast inputs.

#include <array>
#include <numbers>
#include <type_traits>

#include "kernels/table.h"
#include "language/functions.h"

namespace ferrule::gpu {
namespace {

using Arguments = std::vector<Expr>;

enum class Takes {
  kFloats,
  kAnything,
  /// Its result jumps with its input, so a float16 is rounded first, as on the CPU.
  kExactInputs,
};

void map_all(const Node& node, Takes takes, std::vector<Operand> inputs,
             std::function<Expr(const Arguments&)> function, bool is_cheap = false) {
  if (takes == Takes::kFloats) {
    float_input(node, 0);
  }
  const Element element = node.element();
  const Shape shape = node.shape();
  const auto formula = [=, function = std::move(function)](const Index& index) {
    Arguments arguments;
    for (const Operand& input : inputs) {
      const Expr value = input.broadcast_at(shape, index);
      const bool rounds = takes == Takes::kExactInputs && input.element() == FERRULE_FLOAT16 &&
                          (input.memory() == nullptr || input.memory()->format != FERRULE_FLOAT16);
      arguments.push_back(rounds ? fitted(FERRULE_FLOAT16, value) : value);
    }
    const Expr result = function(arguments);
    return type_of(element) == Type::kF32 ? result : fitted(element, result);
  };
  node.set_output(node.planner().derive(
      {element, shape, std::move(inputs), formula, Recipe::kThoseOfItsShape, is_cheap}));
}

/// For a function of one input or of two.
template <typename Function>
void map(const Node& node, Takes takes, Function function) {
  if constexpr (std::is_invocable_v<Function, Expr>) {
    map_all(node, takes, {node.input(0)}, [=](const Arguments& x) { return function(x[0]); });
  } else {
    map_all(node, takes, {node.input(0), node.input(1)},
            [=](const Arguments& x) { return function(x[0], x[1]); });
  }
}

template <auto kFunction>
void on_floats(const Node& node) {
  map(node, Takes::kFloats, kFunction);
}

template <auto kFunction>
void on_anything(const Node& node) {
  map(node, Takes::kAnything, kFunction);
}

template <auto kFunction>
void on_exact(const Node& node) {
  map(node, Takes::kExactInputs, kFunction);
}

/// For a function of the input and of the attribute "alpha".
void with_alpha(const Node& node, float fallback, Expr (*function)(Expr x, Expr alpha)) {
  const float alpha = node.attributes().real("alpha", fallback);
  map(node, Takes::kFloats, [=](Expr x) { return function(x, Expr::uniform(alpha)); });
}

Expr leaky(Expr x, Expr slope) {
  return choose(x < 0, product(x, slope), x);
}

Expr elu(Expr x, Expr alpha) {
  return choose(x < 0, alpha * expm1(x), x);
}

Expr celu(Expr x, Expr alpha) {
  return choose(x < 0, alpha * expm1(x / alpha), x);
}

Expr swish(Expr x, Expr alpha) {
  return x * sigmoid(alpha * x);
}

Expr thresholded(Expr x, Expr alpha) {
  return choose(x > alpha, x, 0);
}

Expr relu(Expr x) {
  return clipped(x, 0, highest(x.type()));
}

Expr hard_swish(Expr x) {
  return x * clipped(x / 6 + 0.5, 0, 1);
}

Expr softplus(Expr x) {
  return max(x, 0) + log1p(exp(-abs(x)));
}

Expr softsign(Expr x) {
  return x / (1 + abs(x));
}

Expr mish(Expr x) {
  return x * tanh(softplus(x));
}

Expr negated(Expr x) {
  return x.type() == Type::kF32 ? -x : difference(0, x);
}

Expr sign(Expr x) {
  return choose(x > 0, 1, choose(x < 0, -1, x));
}

Expr ceiling(Expr x) {
  return -floor(-x);
}

Expr reciprocal(Expr x) {
  return 1 / x;
}

Expr tangent(Expr x) {
  return sin(x) / cos(x);
}

/// A shader compiler may take it that no operand is NaN.
template <Expr (*kComparison)(Expr, Expr)>
Expr ordered(Expr a, Expr b) {
  return kComparison(a, b) && !is_nan(a) && !is_nan(b);
}

void lower_selu(const Node& node) {
  const float alpha = node.attributes().real("alpha", 1.6732632F);
  const float gamma = node.attributes().real("gamma", 1.050701F);
  map(node, Takes::kFloats,
      [=](Expr x) { return Expr::uniform(gamma) * elu(x, Expr::uniform(alpha)); });
}

void lower_hard_sigmoid(const Node& node) {
  const float alpha = node.attributes().real("alpha", 0.2F);
  const float beta = node.attributes().real("beta", 0.5F);
  map(node, Takes::kFloats,
      [=](Expr x) { return clipped(Expr::uniform(alpha) * x + Expr::uniform(beta), 0, 1); });
}

void lower_gelu(const Node& node) {
  using std::numbers::sqrt2;
  const bool is_approximate = node.attributes().choice<bool>("approximate", {"none", "tanh"});
  map(node, Takes::kFloats, [=](Expr x) {
    return is_approximate
               ? x * sigmoid(2 * sqrt2 * std::numbers::inv_sqrtpi * (x + 0.044715 * x * x * x))
               : x * 0.5 * erfc(x * (-1 / sqrt2));
  });
}

void lower_is_infinite(const Node& node) {
  const bool negative = node.attributes().flag("detect_negative", true);
  const bool positive = node.attributes().flag("detect_positive", true);
  map(node, Takes::kExactInputs, [=](Expr x) {
    return is_infinite(x) && choose(x < 0, Expr::boolean(negative), Expr::boolean(positive));
  });
}

/// WGSL's quotient may be 2.5 units off in the last place, and exporters write integer division as
/// a Div and a Floor. So a whole quotient of whole numbers is made exact.
Expr divided(Expr a, Expr b) {
  constexpr double kMostExact = 1 << 24;
  const Expr quotient = a / b;
  const Expr whole = round(quotient);
  return choose(whole * b == a && b == round(b) && abs(a) < kMostExact, whole, quotient);
}

void lower_divide(const Node& node) {
  if (node.input(0).type() == Type::kF32) {
    return map(node, Takes::kFloats, [](Expr a, Expr b) { return divided(a, b); });
  }
  decline_unless(node.element() != FERRULE_INT64, "it does not divide 64-bit integers");
  const Fault fault = node.fault("an integer is divided by zero");
  map(node, Takes::kAnything, [=](Expr a, Expr b) {
    fault.raise_if(b == 0);
    return choose(b == -1, difference(0, a), a / choose(b == 0 || b == -1, 1, b));
  });
}

void lower_power(const Node& node) {
  const bool is_plain = node.input(1).element() == FERRULE_FLOAT32 && node.input(1).rank() == 0;
  const auto exponent = is_plain ? node.constant<double>(1) : std::nullopt;
  if (exponent == std::vector{2.0}) {
    map(node, Takes::kFloats, [](Expr x) { return x * x; });
  } else if (exponent == std::vector{3.0}) {
    map(node, Takes::kFloats, [](Expr x) { return x * x * x; });
  } else {
    map(node, Takes::kFloats, [](Expr x, Expr y) { return pow(x, convert(Type::kF32, y)); });
  }
}

void lower_clip(const Node& node) {
  const std::optional<Operand> low = node.optional_input(1);
  const std::optional<Operand> high = node.optional_input(2);
  const Operand x = node.input(0);
  for (const Operand& bound : given({low, high})) {
    node.planner().settle(bound);
  }
  const auto formula = [=](const Index& index) {
    return clipped(x.at(index), low ? low->at_flat(0) : lowest(x.type()),
                   high ? high->at_flat(0) : highest(x.type()));
  };
  node.derive(given({x, low, high}), formula, Recipe::kThoseOfItsShape);
}

void lower_where(const Node& node) {
  map_all(node, Takes::kAnything, {node.input(0), node.input(1), node.input(2)},
          [](const Arguments& x) { return choose(x[0], x[1], x[2]); });
}

void lower_cast(const Node& node) {
  node.attributes().ignore({"to", "saturate", "round_mode"});
  const Element element = node.element();
  const auto cast = [=](const Arguments& x) { return fitted(element, x[0]); };
  map_all(node, Takes::kExactInputs, {node.input(0)}, cast, element == FERRULE_FLOAT32);
}

}  // namespace

OperatorTable elementwise_operators() {
  static constexpr auto kTable = std::to_array<OperatorRow>({
      {"Add", on_anything<sum>},
      {"Sub", on_anything<difference>},
      {"Mul", on_anything<product>},
      {"Div", lower_divide},
      {"Pow", lower_power},
      {"Min", on_anything<minimum>},
      {"Max", on_anything<maximum>},
      {"Clip", lower_clip},
      {"Abs", on_anything<abs>},
      {"Neg", on_anything<negated>},
      {"Sign", on_exact<sign>},
      {"Floor", on_exact<floor>},
      {"Ceil", on_exact<ceiling>},
      {"Round", on_exact<round>},
      {"Reciprocal", on_floats<reciprocal>},
      {"Sqrt", on_floats<sqrt>},
      {"Exp", on_floats<exp>},
      {"Expm1", on_floats<expm1>},
      {"Log", on_floats<log>},
      {"Log1p", on_floats<log1p>},
      {"Sin", on_floats<sin>},
      {"Cos", on_floats<cos>},
      {"Tan", on_floats<tangent>},
      {"Erf", on_floats<erf>},
      {"Tanh", on_floats<tanh>},
      {"Sigmoid", on_floats<sigmoid>},
      {"Relu", on_anything<relu>},
      {"PRelu", on_anything<leaky>},
      {"LeakyRelu", [](const Node& node) {
    with_alpha(node, 0.01F, leaky); }},
      {"ThresholdedRelu", [](const Node& node) {
    with_alpha(node, 1, thresholded); }},
      {"Elu", [](const Node& node) {
    with_alpha(node, 1, elu); }},
      {"Celu", [](const Node& node) {
    with_alpha(node, 1, celu); }},
      {"Swish", [](const Node& node) {
    with_alpha(node, 1, swish); }},
      {"Selu", lower_selu},
      {"HardSigmoid", lower_hard_sigmoid},
      {"HardSwish", on_floats<hard_swish>},
      {"Softplus", on_floats<softplus>},
      {"Softsign", on_floats<softsign>},
      {"Mish", on_floats<mish>},
      {"Gelu", lower_gelu},
      {"IsNaN", on_exact<is_nan>},
      {"IsInf", lower_is_infinite},
      {"Equal", on_exact<ordered<operator== >>},
      {"Less", on_exact<ordered<(operator<)>>},
      {"LessOrEqual", on_exact<ordered<(operator<=)>>},
      {"Greater", on_exact<ordered<(operator>)>>},
      {"GreaterOrEqual", on_exact<ordered<(operator>=)>>},
      {"And", on_anything<(operator&&)>},
      {"Or", on_anything<(operator||)>},
      {"Xor", on_anything<(operator!=)>},
      {"Not", on_anything<(operator!)>},
      {"Where", lower_where},
      {"Cast", lower_cast},
  });
  return kTable;
}

}  // namespace ferrule::gpu
