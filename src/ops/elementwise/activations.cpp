// Activation functions. Each keeps NaN, and none overflows on the way to a finite result.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "ops/builder.h"
#include "ops/elementwise/map.h"
#include "ops/elementwise/scalar.h"

namespace ferrule {
namespace {

template <typename T>
T sigmoid(T x) {
  const T small = std::exp(-std::abs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

template <typename T>
T softplus(T x) {
  return std::max<T>(x, 0) + std::log1p(std::exp(-std::abs(x)));
}

/// With e = exp(x), tanh(log(1 + e)) is e(e + 2) / (e(e + 2) + 2), which is 1 from x = 20 on.
template <typename T>
T mish(T x) {
  const T e = std::exp(std::min<T>(x, 20));
  return x * (e * (e + 2) / (e * (e + 2) + 2));
}

template <typename T>
T hard_swish(T x) {
  return x * clipped<T>(x / 6 + T(0.5), 0, 1);
}

template <typename T>
T leaky(T x, T slope) {
  const auto product = static_cast<T>(wrapping(x) * wrapping(slope));
  return is_negative(x) ? product : x;
}

struct LeakyRelu {
  explicit LeakyRelu(const Attributes& attributes) : alpha(attributes.real("alpha", 0.01F)) {}

  template <typename T>
  T operator()(T x) const {
    return leaky<T>(x, alpha);
  }

  float alpha;
};

struct ThresholdedRelu {
  explicit ThresholdedRelu(const Attributes& attributes) : alpha(attributes.real("alpha", 1)) {}

  /// The standard defines this by `x > alpha`, so here NaN gives zero.
  template <typename T>
  T operator()(T x) const {
    return x > alpha ? x : 0;
  }

  float alpha;
};

struct Elu {
  explicit Elu(const Attributes& attributes) : alpha(attributes.real("alpha", 1)) {}

  template <typename T>
  T operator()(T x) const {
    return x < 0 ? alpha * std::expm1(x) : x;
  }

  float alpha;
};

struct Celu {
  explicit Celu(const Attributes& attributes) : alpha(attributes.real("alpha", 1)) {}

  template <typename T>
  T operator()(T x) const {
    return x < 0 ? alpha * std::expm1(x / alpha) : x;
  }

  float alpha;
};

struct Selu {
  explicit Selu(const Attributes& attributes)
      : alpha(attributes.real("alpha", 1.6732632F)), gamma(attributes.real("gamma", 1.050701F)) {}

  template <typename T>
  T operator()(T x) const {
    return gamma * (x < 0 ? alpha * std::expm1(x) : x);
  }

  float alpha;
  float gamma;
};

struct HardSigmoid {
  explicit HardSigmoid(const Attributes& attributes)
      : alpha(attributes.real("alpha", 0.2F)), beta(attributes.real("beta", 0.5F)) {}

  template <typename T>
  T operator()(T x) const {
    return clipped<T>(alpha * x + beta, 0, 1);
  }

  float alpha;
  float beta;
};

struct Swish {
  explicit Swish(const Attributes& attributes) : alpha(attributes.real("alpha", 1)) {}

  template <typename T>
  T operator()(T x) const {
    return x * sigmoid(alpha * x);
  }

  float alpha;
};

struct Gelu {
  enum class Approximation { kNone, kTanh };

  explicit Gelu(const Attributes& attributes)
      : approximation(attributes.choice<Approximation>("approximate", {"none", "tanh"})) {}

  /// 1 + erf(x) and 1 + tanh(x) cancel for negative x. erfc(-x) and 2 sigmoid(2x) do not.
  template <typename T>
  T operator()(T x) const {
    constexpr T kRootOfTwo = std::numbers::sqrt2_v<T>;
    if (approximation == Approximation::kNone) {
      return x / 2 * std::erfc(-x / kRootOfTwo);
    }
    constexpr T kScale = 2 * kRootOfTwo * std::numbers::inv_sqrtpi_v<T>;
    return x * sigmoid(kScale * (x + T(0.044715) * x * x * x));
  }

  Approximation approximation;
};

struct Shrink {
  explicit Shrink(const Attributes& attributes)
      : bias(attributes.real("bias", 0)), lambda(attributes.real("lambd", 0.5F)) {}

  /// The standard defines this by two comparisons, so here NaN gives zero.
  template <typename T>
  T operator()(T x) const {
    using Real = std::conditional_t<std::is_integral_v<T>, long double, T>;
    const Real real = x;
    return converted<T>(real < -lambda ? real + bias : real > lambda ? real - bias : 0);
  }

  float bias;
  float lambda;
};

class Clip final : public Operator {
 public:
  void infer(InferContext& node) const override {
    node.output(0).shape = node.input(0).shape;
    node.require_same_element(0, 3);
    for (const size_t bound : {1, 2}) {
      if (node.has_input(bound)) {
        require(compatible(product(node.shape(bound)), 1),
                "a bound should be one number, but has shape {}", node.shape(bound));
      }
    }
  }

  void run(RunContext& node) const override {
    dispatch<kNumbers>(node.input(0).element(), [&]<typename T>() {
      const T low = node.has_input(1) ? *node.input(1).data<T>() : kLowest<T>;
      const T high = node.has_input(2) ? *node.input(2).data<T>() : kHighest<T>;
      map_inputs<T>(node, kCheap, [=](T x) { return clipped(x, low, high); });
    });
  }
};

Values lower_clip(Builder& builder, const Node& node) {
  return attributes_to_inputs(builder, node, 11, {"min", "max"});
}

Values lower_gated(Builder& builder, const Node& node, std::string_view activation) {
  const std::optional<Dims>& gate = node.input(0)->type.shape;
  const std::optional<Dims>& linear = node.input(1)->type.shape;
  if (gate && linear) {
    require(compatible(*gate, *linear), "the inputs should have one shape, but have {} and {}",
            *gate, *linear);
  }
  Value* activated = builder.add(activation, {node.input(0)}, node.attributes.passed_on());
  return {builder.add("Mul", {activated, node.input(1)})};
}

Values lower_swiglu(Builder& builder, const Node& node) {
  return lower_gated(builder, node, "Swish");
}

Values lower_geglu(Builder& builder, const Node& node) {
  return lower_gated(builder, node, "Gelu");
}

Value* with_bias(Builder& builder, const Node& node) {
  return node.input(1) ? builder.add("Add", {node.input(0), node.input(1)}) : node.input(0);
}

Values lower_bias_gelu(Builder& builder, const Node& node) {
  return {builder.add("Gelu", {with_bias(builder, node)})};
}

Values lower_fast_gelu(Builder& builder, const Node& node) {
  return {builder.add("Gelu", {with_bias(builder, node)}, {{"approximate", std::string("tanh")}})};
}

Values lower_quick_gelu(Builder& builder, const Node& node) {
  const float alpha = node.attributes.real("alpha", 1.702F);
  return {builder.add("Swish", {node.input(0)}, {{"alpha", alpha}})};
}

}  // namespace

OperatorTable activation_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      map_spec<kSigned>("Relu", [](auto x) { return x < 0 ? 0 : x; }),
      map_spec<MapOptions{.elements = kWideNumbers}>(
          "PRelu", [](auto x, auto slope) { return leaky(x, slope); }),
      map_spec<LeakyRelu>("LeakyRelu"),
      map_spec<ThresholdedRelu>("ThresholdedRelu"),
      map_spec<Shrink, MapOptions{.elements = kNumbers}>("Shrink"),
      map_spec<HardSigmoid>("HardSigmoid"),
      map_spec("HardSwish", [](auto x) { return hard_swish(x); }),
      map_spec("Softsign", [](auto x) { return x / (1 + std::abs(x)); }),
      map_spec<kLibm>("Sigmoid", [](auto x) { return sigmoid(x); }),
      map_spec<kLibm>("Softplus", [](auto x) { return softplus(x); }),
      map_spec<kLibm>("Mish", [](auto x) { return mish(x); }),
      map_spec<Elu, kLibm>("Elu"),
      map_spec<Celu, kLibm>("Celu"),
      map_spec<Selu, kLibm>("Selu"),
      map_spec<Swish, kLibm>("Swish"),
      map_spec<Gelu, kLibm>("Gelu"),
      {.name = "Clip",
       .create = make<Clip>,
       .lower = lower_clip,
       .inputs = {1, 3},
       .elements = kNumbers,
       .traits = kElementwise},
      {.name = "SwiGLU", .lower = lower_swiglu, .inputs = {2, 2}},
      {.name = "GeGLU", .lower = lower_geglu, .inputs = {2, 2}},
      {.name = "com.microsoft.Gelu", .lower = lower_bias_gelu},
      {.name = "com.microsoft.BiasGelu", .lower = lower_bias_gelu, .inputs = {2, 2}},
      {.name = "com.microsoft.FastGelu", .lower = lower_fast_gelu, .inputs = {1, 2}},
      {.name = "com.microsoft.QuickGelu", .lower = lower_quick_gelu},
  });
  return kTable;
}

}  // namespace ferrule
