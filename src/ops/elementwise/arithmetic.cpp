// Arithmetic on two broadcast inputs. Integers wrap, so the lowest divided by -1 is itself, and
// dividing an integer by zero is an error.

#include <array>
#include <cmath>

#include "ops/builder.h"
#include "ops/elementwise/convert.h"
#include "ops/elementwise/map.h"
#include "ops/elementwise/scalar.h"

namespace ferrule {
namespace {

template <typename T>
bool is_minus_one(T value) {
  return std::is_signed_v<T> && value == static_cast<T>(-1);
}

template <typename T>
T quotient(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    require(b != 0, "an integer is divided by zero");
    return is_minus_one(b) ? negated(a) : a / b;
  } else {
    return a / b;
  }
}

/// Has the sign of the dividend.
template <typename T>
T truncated_remainder(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    require(b != 0, "an integer is divided by zero");
    return is_minus_one(b) ? 0 : a % b;
  } else {
    return std::fmod(a, b);
  }
}

/// Has the sign of the divisor.
template <typename T>
T floored_remainder(T a, T b) {
  const T remainder = truncated_remainder(a, b);
  if (remainder == 0) {
    return is_negative(b) ? negated(T(0)) : 0;
  }
  return is_negative(remainder) != is_negative(b) ? remainder + b : remainder;
}

class Mod final : public Operator {
 public:
  explicit Mod(const Attributes& attributes) {
    const int64_t fmod = attributes.integer("fmod", 0);
    require(fmod == 0 || fmod == 1, "fmod should be 0 or 1, but is {}", fmod);
    truncates_ = fmod == 1;
  }

  void infer(InferContext& node) const override {
    node.require_same_element(0, 2);
    infer_broadcast(node, truncates_ ? contents::truncated_remainder : contents::floored_remainder);
  }

  void run(RunContext& node) const override {
    dispatch<kNumbers>(node.input(0).element(), [&]<typename T>() {
      map_inputs<T>(node, kCostly, [truncates = truncates_](T a, T b) {
        return truncates ? truncated_remainder(a, b) : floored_remainder(a, b);
      });
    });
  }

 private:
  bool truncates_;
};

/// Exact, but for wrapping. A negative power is the quotient 1 / base^-exponent, truncated.
template <typename T, typename Exponent>
T integer_power(T base, Exponent exponent) {
  if (is_negative(exponent) && absolute(base) != 1) {
    return quotient<T>(1, base);
  }
  auto result = wrapping(T(1));
  auto square = wrapping(base);
  for (auto rest = wrapping(absolute(exponent)); rest != 0; rest >>= 1, square *= square) {
    result *= (rest & 1) != 0 ? square : 1;
  }
  return static_cast<T>(result);
}

/// The exponent need not have the type of the base.
class Pow final : public Operator {
 public:
  void infer(InferContext& node) const override {
    node.require_element(1, kNumbers);
    infer_broadcast(node);
  }

  void run(RunContext& node) const override {
    dispatch<kFloats | kIndices>(node.input(0).element(), [&]<typename T>() {
      if constexpr (std::is_integral_v<T>) {
        raise_integers<T>(node);
      } else if (node.input(1).size() != 1 || !raise_quickly<T>(node, node.input(1).number())) {
        raise_floats<T>(node);
      }
    });
  }

 private:
  template <typename T, typename Exponent, typename Function>
  static void raise(RunContext& node, Function function) {
    const Tensor exponents = convert(node.input(1), kElementTypeOf<Exponent>);
    map_elements<T, T, Exponent>(node, {&node.input(0), &exponents}, kCostly, function);
  }

  template <typename T>
  static void raise_integers(RunContext& node) {
    const auto exact = [](T base, auto exponent) { return integer_power(base, exponent); };
    if (kSignedIntegers.has(node.input(1).element())) {
      raise<T, int64_t>(node, exact);
    } else if (kUnsignedIntegers.has(node.input(1).element())) {
      raise<T, uint64_t>(node, exact);
    } else {
      raise<T, double>(node, [](T x, double y) { return converted<T>(std::pow(x, y)); });
    }
  }

  template <typename T>
  static void raise_floats(RunContext& node) {
    if (node.input(1).element() == kElementTypeOf<T>) {
      raise<T, T>(node, [](T x, T y) { return std::pow(x, y); });
    } else {
      raise<T, double>(node, [](double x, double y) { return std::pow(x, y); });
    }
  }

  /// The powers in norms, and in GELU's approximation. False for any other.
  template <typename T>
  static bool raise_quickly(RunContext& node, double exponent) {
    if (exponent == 2) {
      map_inputs<T>(node, kCheap, [](T x) { return x * x; });
    } else if (exponent == 3) {
      map_inputs<T>(node, kCheap, [](T x) { return x * x * x; });
    } else if (exponent == 0.5) {
      // Unlike sqrt, pow gives +0 for -0 and +infinity for -infinity.
      map_inputs<T>(node, kCheap, [](T x) { return std::sqrt(x == kLowest<T> ? -x : x + 0); });
    } else {
      return false;
    }
    return true;
  }
};

/// Applies an operator of two inputs from left to right.
Value* chain(Builder& builder, std::string_view op, const Values& inputs) {
  Value* result = inputs[0];
  for (size_t index = 1; index < inputs.size(); ++index) {
    require(inputs[index] != nullptr, "input {} is missing", index);
    result = builder.add(op, {result, inputs[index]});
  }
  return result;
}

Values lower_sum(Builder& builder, const Node& node) {
  return {chain(builder, "Add", node.inputs())};
}

/// Narrow floats are added in float32, since their sum may not fit where their mean does.
Values lower_mean(Builder& builder, const Node& node) {
  const ElementType element = node.input(0)->type.element;
  Values terms = node.inputs();
  for (Value*& term : terms) {
    if (term != nullptr && kNarrowFloats.has(term->type.element)) {
      term = builder.cast(term, ElementType::kFloat32);
    }
  }
  Value* sum = chain(builder, "Add", terms);
  Value* count = builder.scalar(static_cast<double>(terms.size()), sum);
  return {builder.cast(builder.add("Div", {sum, count}), element)};
}

/// Lets an operator of two inputs take any number.
constexpr OperatorSpec variadic(OperatorSpec spec) {
  spec.inputs = {1, kAnyNumber};
  spec.lower = [](Builder& builder, const Node& node) -> Values {
    if (node.inputs().size() == 2 && node.input(1) != nullptr) {
      return {};
    }
    return {chain(builder, node.op, node.inputs())};
  };
  return spec;
}

constexpr MapOptions kWrapping = {.elements = kNumbers, .signless = true};

}  // namespace

OperatorTable arithmetic_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      map_spec<kWrapping, contents::add>("Add", [](auto a, auto b) { return a + b; }),
      map_spec<kWrapping, contents::subtract>("Sub", [](auto a, auto b) { return a - b; }),
      map_spec<kWrapping, contents::multiply>("Mul",
                                              [](auto a, auto b) { return wrapping(a) * b; }),
      map_spec<kOrdered, contents::divide>("Div", [](auto a, auto b) { return quotient(a, b); }),
      variadic(map_spec<kOrdered, contents::minimum>("Min",
                                                     [](auto a, auto b) { return minimum(a, b); })),
      variadic(map_spec<kOrdered, contents::maximum>("Max",
                                                     [](auto a, auto b) { return maximum(a, b); })),
      {.name = "Mod",
       .create = make<Mod>,
       .inputs = {2, 2},
       .elements = kNumbers,
       .traits = kElementwise},
      {.name = "Pow",
       .create = make<Pow>,
       .inputs = {2, 2},
       .elements = kFloats | kIndices,
       .traits = kElementwise},
      {.name = "Sum", .lower = lower_sum, .inputs = {1, kAnyNumber}},
      {.name = "Mean", .lower = lower_mean, .inputs = {1, kAnyNumber}},
  });
  return kTable;
}

}  // namespace ferrule
