// Products of quantised tensors. Each becomes MatMulInteger or ConvInteger and elementwise
// operators, so that one tuned kernel serves them all. Scales are combined with each other before
// they meet the sums, which rounds as ONNX Runtime does.

#include <array>

#include "ops/builder.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

constexpr ElementSet kFloat8s = {ElementType::kFloat8E4M3FN, ElementType::kFloat8E4M3FNUZ,
                                 ElementType::kFloat8E5M2, ElementType::kFloat8E5M2FNUZ};

bool has_rank(const Value* value, size_t rank) {
  return value->type.shape && value->type.shape->size() == rank;
}

bool has_one_value(const Value* value) {
  return value->type.shape && product(*value->type.shape) == 1;
}

/// The steps that these lowerings share.
class Steps {
 public:
  explicit Steps(Builder& builder) : builder_(builder) {}

  Value* real(Value* value) { return builder_.cast(value, ElementType::kFloat32); }
  Value* times(Value* a, Value* b) { return builder_.add("Mul", {real(a), real(b)}); }

  /// `bias` may be left out.
  Value* plus(Value* x, Value* bias) {
    return bias != nullptr ? builder_.add("Add", {x, builder_.cast(bias, x->type.element)}) : x;
  }

  Value* per_tensor(Value* value) { return has_rank(value, 0) ? value : reshape(value, {}); }

  /// Shapes a scale or a zero point to broadcast over the rows of a matrix.
  Value* per_row(Value* value, const Value* matrix) {
    if (has_one_value(value) || has_rank(matrix, 1)) {
      return per_tensor(value);
    }
    return has_rank(value, 1) ? reshape(value, {-1, 1}) : value;
  }

  Value* per_column(Value* value, const Value* matrix) {
    return has_one_value(value) || has_rank(matrix, 1) ? per_tensor(value) : value;
  }

  /// Shapes a scale or a bias, which may be left out, to broadcast over a convolution's channels.
  Value* per_filter(Value* value, const Value* weights) {
    if (value == nullptr) {
      return nullptr;
    }
    Shape shape = {-1};
    shape.resize(std::max<size_t>(known_shape(weights).size(), 2) - 1, 1);
    return has_one_value(value) ? per_tensor(value) : reshape(value, shape);
  }

  /// The scale of each element of the product of `a` and `b`.
  Value* product_scale(const Value* a, Value* a_scale, const Value* b, Value* b_scale) {
    Value* scale = times(per_row(a_scale, a), per_column(b_scale, b));
    if (has_rank(a, 1) == has_rank(b, 1) || known_shape(scale).size() < 2) {
      return scale;
    }
    // The product has no axis for an operand that is a vector.
    return builder_.add("Squeeze", {scale, builder_.integers({has_rank(a, 1) ? -2 : -1})});
  }

  /// Quantises sums whose unit is `scale`.
  Value* requantize(Value* sums, Value* scale, Value* y_scale, Value* y_zero) {
    Value* y = times(sums, builder_.add("Div", {scale, real(per_tensor(y_scale))}));
    return builder_.add("QuantizeLinear", {y, builder_.scalar(1, y), per_tensor(y_zero)});
  }

 private:
  Value* reshape(Value* value, const Shape& shape) {
    return builder_.add("Reshape", {value, builder_.integers(shape)});
  }

  Builder& builder_;
};

/// Inputs 0 to 5 of the static forms: two operands, each with its scale and its zero point.
struct Operands {
  explicit Operands(const Node& node)
      : a(node.input(0)),
        a_scale(node.input(1)),
        a_zero(node.input(2)),
        b(node.input(3)),
        b_scale(node.input(4)),
        b_zero(node.input(5)) {}

  Value* a;
  Value* a_scale;
  Value* a_zero;
  Value* b;
  Value* b_scale;
  Value* b_zero;
};

Values lower_qlinear_matmul(Builder& builder, const Node& node) {
  Steps steps(builder);
  const Operands in(node);
  Value* sums = nullptr;
  if (kFloat8s.has(in.a->type.element) || kFloat8s.has(in.b->type.element)) {
    const auto minus = [&](Value* x, Value* zero) {
      return builder.add("Sub", {steps.real(x), steps.real(zero)});
    };
    sums = builder.add("MatMul", {minus(in.a, steps.per_row(in.a_zero, in.a)),
                                  minus(in.b, steps.per_column(in.b_zero, in.b))});
  } else {
    sums = builder.add("MatMulInteger", {in.a, in.b, in.a_zero, in.b_zero});
  }
  Value* scale = steps.product_scale(in.a, in.a_scale, in.b, in.b_scale);
  return {steps.requantize(sums, scale, node.input(6), node.input(7))};
}

Values lower_qlinear_conv(Builder& builder, const Node& node) {
  Steps steps(builder);
  const Operands in(node);
  Value* sums =
      builder.add("ConvInteger", {in.a, in.b, in.a_zero, in.b_zero}, node.attributes.passed_on());
  sums = steps.plus(sums, steps.per_filter(node.input(8), in.b));
  Value* scale = steps.times(steps.per_tensor(in.a_scale), steps.per_filter(in.b_scale, in.b));
  return {steps.requantize(sums, scale, node.input(6), node.input(7))};
}

Values lower_qgemm(Builder& builder, const Node& node) {
  Steps steps(builder);
  const Operands in(node);
  const auto oriented = [&](Value* matrix, std::string_view flag) {
    return node.attributes.flag(flag) ? builder.add("Transpose", {matrix}) : matrix;
  };
  Value* sums = builder.add(
      "MatMulInteger", {oriented(in.a, "transA"), oriented(in.b, "transB"), in.a_zero, in.b_zero});
  sums = steps.plus(sums, node.input(6));
  Value* alpha = builder.constant(Tensor::scalar(node.attributes.real("alpha", 1)));
  Value* scale = steps.times(steps.times(alpha, steps.per_tensor(in.a_scale)), in.b_scale);
  require((node.input(7) == nullptr) == (node.input(8) == nullptr),
          "the result needs both a scale and a zero point, or neither");
  if (node.input(7) == nullptr) {
    return {steps.times(sums, scale)};
  }
  return {steps.requantize(sums, scale, node.input(7), node.input(8))};
}

Values lower_to_float(Builder& builder, const Node& node) {
  Steps steps(builder);
  Value* a = node.input(0);
  Value* b = node.input(1);
  Value* sums = builder.add("MatMulInteger", {a, b, node.input(4), node.input(5)});
  Value* y = steps.times(sums, steps.product_scale(a, node.input(2), b, node.input(3)));
  return {builder.cast(steps.plus(y, node.input(6)), node.input(2)->type.element)};
}

Values lower_dynamic(Builder& builder, const Node& node) {
  const Values a = builder.add("DynamicQuantizeLinear", {node.input(0)}, {}, 3);
  return {
      builder.add("com.microsoft.MatMulIntegerToFloat",
                  {a[0], node.input(1), a[1], node.input(2), a[2], node.input(3), node.input(4)})};
}

}  // namespace

OperatorTable quantized_product_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "QLinearMatMul",
       .lower = lower_qlinear_matmul,
       .inputs = {8, 8},
       .elements = kBytes | kFloat8s},
      {.name = "QLinearConv", .lower = lower_qlinear_conv, .inputs = {8, 9}, .elements = kBytes},
      {.name = "com.microsoft.QGemm", .lower = lower_qgemm, .inputs = {5, 9}, .elements = kBytes},
      {.name = "com.microsoft.MatMulIntegerToFloat",
       .lower = lower_to_float,
       .inputs = {4, 7},
       .elements = kBytes},
      {.name = "com.microsoft.DynamicQuantizeMatMul",
       .lower = lower_dynamic,
       .inputs = {3, 5},
       .elements = kFloat32Only},
  });
  return kTable;
}

}  // namespace ferrule
