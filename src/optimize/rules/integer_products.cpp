// A product of two dequantised operands is a product of their codes, scaled. That is how a model in
// QuantizeLinear/DequantizeLinear form asks for integer arithmetic.

#include <algorithm>
#include <array>
#include <utility>

#include "optimize/match.h"
#include "optimize/rewrite.h"
#include "optimize/rules/column.h"

namespace ferrule {
namespace {

/// A sum of no more products of centred codes than this fits 32 bits.
constexpr int64_t kDeepestExactSum = INT32_MAX / (UINT8_MAX * UINT8_MAX);

bool is_single(const Value* value) {
  return value == nullptr || (value->type.shape && product(*value->type.shape) == 1);
}

/// The node, if it makes `value` from bytes, with float32 scales that are not for blocks.
const Node* dequantizer_of(const Value* value) {
  const Node* node = made_by(value, "DequantizeLinear");
  const bool applies = node != nullptr && kBytes.has(node->input(0)->type.element) &&
                       value->type.element == ElementType::kFloat32 &&
                       node->input(1)->type.element == ElementType::kFloat32 &&
                       node->attributes.integer("block_size", 0) == 0;
  return applies ? node : nullptr;
}

/// An input with one scale, and constant weights with one for each output channel at most.
struct CodedOperands {
  const Node* input;
  const Node* weights;

  static std::optional<CodedOperands> of(const Node& node, const Value* real_weights,
                                         size_t channel_axis) {
    const Node* input = dequantizer_of(node.input(0));
    const Node* weights = dequantizer_of(real_weights);
    const auto is_constant = [](const Value* value) { return value == nullptr || value->constant; };
    if (input == nullptr || weights == nullptr || !node.output(0)->type.shape ||
        !is_single(input->input(1)) || !is_single(input->input(2)) ||
        !std::ranges::all_of(weights->inputs(), is_constant)) {
      return std::nullopt;
    }
    const Tensor& codes = weights->input(0)->constant;
    const bool is_per_channel =
        is_single(weights->input(1)) ||
        resolve_axis(weights->attributes.integer("axis", 1), codes.rank()) == channel_axis;
    if (codes.rank() < 2 || codes.size() == 0 || !is_per_channel ||
        codes.size() / codes.shape()[channel_axis] > kDeepestExactSum) {
      return std::nullopt;
    }
    return CodedOperands{input, weights};
  }

  Value* codes() const { return weights->input(0); }

  /// Sums with `op`, and scales the sums. `trailing_axes` of them come after the channels.
  Value* multiply(Builder& builder, std::string_view op, Value* weight_codes, size_t trailing_axes,
                  Attributes attributes = {}) const {
    const auto scalar = [&](Value* value) {
      return value != nullptr ? builder.add("Reshape", {value, builder.integers({})}) : nullptr;
    };
    Value* zeros = is_single(weights->input(2)) ? scalar(weights->input(2)) : weights->input(2);
    Value* sums = builder.add(op, {input->input(0), weight_codes, scalar(input->input(2)), zeros},
                              std::move(attributes));
    Value* scales = builder.add("Mul", {scalar(input->input(1)), weights->input(1)});
    return builder.add(
        "Mul", {builder.cast(sums, ElementType::kFloat32), column(builder, scales, trailing_axes)});
  }
};

/// In floats, Winograd's method spares such a convolution most of its products.
bool is_plain_3x3(const Node& node) {
  const std::optional<Dims>& filters = node.input(1)->type.shape;
  const auto are_ones = [&](std::string_view name) {
    return std::ranges::all_of(node.attributes.integers(name), [](int64_t n) { return n == 1; });
  };
  return filters && filters->size() == 4 && (*filters)[2] == 3 && (*filters)[3] == 3 &&
         are_ones("strides") && are_ones("dilations");
}

template <bool kIsPlain3x3>
Value* convolve_codes(Builder& builder, const Node& node) {
  if (is_plain_3x3(node) != kIsPlain3x3) {
    return nullptr;
  }
  // Groups leave too few channels to fill the lanes.
  const std::optional<CodedOperands> operands = CodedOperands::of(node, node.input(1), 0);
  const size_t rank = rank_of(node.output(0)).value_or(0);
  if (!operands || (rank != 3 && rank != 4) || node.attributes.integer("group", 1) != 1) {
    return nullptr;
  }
  Value* result =
      operands->multiply(builder, "ConvInteger", operands->codes(), rank - 2, node.attributes);
  Value* bias = node.input(2);
  return bias != nullptr ? builder.add("Add", {result, column(builder, bias, rank - 2)}) : result;
}

/// A Gemm of such weights has become a MatMul by now, perhaps of their transpose.
Value* multiply_codes(Builder& builder, const Node& node) {
  const Node* transpose = made_by(node.input(1), "Transpose");
  const bool is_transposed = permutation_of(transpose) == Shape{1, 0};
  const std::optional<CodedOperands> operands =
      is_transposed ? CodedOperands::of(node, transpose->input(0), 0)
                    : CodedOperands::of(node, node.input(1), 1);
  if (!operands || operands->codes()->constant.rank() != 2) {
    return nullptr;
  }
  Value* codes = is_transposed ? builder.add("Transpose", {operands->codes()}) : operands->codes();
  return operands->multiply(builder, "MatMulInteger", codes, 0);
}

}  // namespace

Rules integer_product_fusions() {
  static constexpr auto kRules = std::to_array<Rule>({
      {"Conv", convolve_codes<false>, "fuse_integer_products", "ConvInteger"},
      {"Conv", convolve_codes<true>, "fuse_integer_products", "ConvInteger 3x3"},
      {"MatMul", multiply_codes, "fuse_integer_products", "MatMulInteger"},
  });
  return kRules;
}

}  // namespace ferrule
