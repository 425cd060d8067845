// com.microsoft's QLinear operators, as the float operator between DequantizeLinear and
// QuantizeLinear. Each quantised input is followed by its scale and its zero point.

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "ops/builder.h"
#include "ops/operator.h"
#include "ops/reduce/softmax.h"

namespace ferrule {
namespace {

Value* required_input(const Node& node, size_t index) {
  if (node.input(index) == nullptr) {
    fail(ErrorCode::kInvalidGraph, "input {} is missing", index);
  }
  return node.input(index);
}

/// The real values of the input at `index`.
Value* dequantized(Builder& builder, const Node& node, size_t index) {
  return builder.add("DequantizeLinear", {required_input(node, index),
                                          required_input(node, index + 1), node.input(index + 2)});
}

/// Quantises with the scale at `index` and the zero point after it. Without a zero point the result
/// has the type of the first input.
Values quantized(Builder& builder, const Node& node, size_t index, Value* real) {
  Value* zero = node.input(index + 1);
  Attributes attributes;
  if (zero == nullptr) {
    attributes.set("output_dtype", static_cast<int64_t>(required_input(node, 0)->type.element));
  }
  return {builder.add("QuantizeLinear", {real, required_input(node, index), zero}, attributes)};
}

/// "Add" for QLinearAdd.
std::string float_operator(const Node& node) {
  return node.op.substr(std::string_view("com.microsoft.QLinear").size());
}

Values lower_unary(Builder& builder, const Node& node) {
  Value* input = dequantized(builder, node, 0);
  return quantized(builder, node, 3,
                   builder.add(float_operator(node), {input}, node.attributes.passed_on()));
}

Values lower_binary(Builder& builder, const Node& node) {
  const Values inputs = {dequantized(builder, node, 0), dequantized(builder, node, 3)};
  return quantized(builder, node, 6, builder.add(float_operator(node), inputs));
}

/// Applies an operator on channels-first images to one that may be channels-last.
Value* in_layout(Builder& builder, Value* image, bool channels_last,
                 FunctionRef<Value*(Value*)> apply) {
  if (!channels_last) {
    return apply(image);
  }
  const Dims& shape = known_shape(image);
  require(shape.size() >= 3, "the input should be an image, but has shape {}", shape);
  std::vector<int64_t> to_first(shape.size());
  std::iota(to_first.begin(), to_first.end(), 0);
  std::vector<int64_t> to_last = to_first;
  std::rotate(to_first.begin() + 1, to_first.end() - 1, to_first.end());
  std::rotate(to_last.begin() + 1, to_last.begin() + 2, to_last.end());
  Value* result = apply(builder.add("Transpose", {image}, {{"perm", to_first}}));
  return builder.add("Transpose", {result}, {{"perm", to_last}});
}

Attributes without_layout(const Node& node) {
  Attributes attributes = node.attributes.passed_on();
  attributes.erase("channels_last");
  return attributes;
}

Values lower_pool(Builder& builder, const Node& node) {
  if (node.attributes.flag("ceil_mode") && node.attributes.flag("count_include_pad")) {
    // ONNX Runtime, which defines the operator, divides differently from AveragePool there.
    refuse("ceil_mode together with count_include_pad is not implemented");
  }
  Value* pooled =
      in_layout(builder, dequantized(builder, node, 0), node.attributes.flag("channels_last"),
                [&](Value* image) {
                  return builder.add(float_operator(node), {image}, without_layout(node));
                });
  return quantized(builder, node, 3, pooled);
}

/// The standard operator, but for its layout.
Values lower_convolution(Builder& builder, const Node& node) {
  return {
      in_layout(builder, node.input(0), node.attributes.flag("channels_last"), [&](Value* image) {
        Values inputs = node.inputs();
        inputs[0] = image;
        return builder.add("QLinearConv", inputs, without_layout(node));
      })};
}

Values lower_max_pool(Builder& builder, const Node& node) {
  return {in_layout(builder, node.input(0), true, [&](Value* image) {
    return builder.add("MaxPool", {image}, node.attributes.passed_on());
  })};
}

Values lower_softmax(Builder& builder, const Node& node) {
  Value* input = dequantized(builder, node, 0);
  const int64_t axis = node.attributes.integer("axis", -1);
  Value* result = node.attributes.integer("opset") < 13
                      ? add_flattening(builder, "Softmax", input, axis)
                      : builder.add("Softmax", {input}, {{"axis", axis}});
  return quantized(builder, node, 3, result);
}

Values lower_reduce_mean(Builder& builder, const Node& node) {
  const Values inputs = {dequantized(builder, node, 0),
                         builder.integers(node.attributes.integers("axes"))};
  const int64_t keep_dims = node.attributes.integer("keepdims", 1);
  return quantized(builder, node, 3, builder.add("ReduceMean", inputs, {{"keepdims", keep_dims}}));
}

Values lower_where(Builder& builder, const Node& node) {
  const Values inputs = {node.input(0), dequantized(builder, node, 1),
                         dequantized(builder, node, 4)};
  return quantized(builder, node, 7, builder.add("Where", inputs));
}

/// Here the output's scale and zero point come first.
Values lower_concat(Builder& builder, const Node& node) {
  Values parts;
  for (size_t index = 2; index < node.inputs().size(); index += 3) {
    parts.push_back(dequantized(builder, node, index));
  }
  return quantized(builder, node, 0, builder.add("Concat", parts, node.attributes.passed_on()));
}

constexpr OperatorSpec row(std::string_view name, Values (*lower)(Builder&, const Node&),
                           size_t least, size_t most) {
  return {.name = name, .lower = lower, .inputs = {least, most}, .elements = kBytes};
}

}  // namespace

OperatorTable qlinear_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      row("com.microsoft.QLinearAdd", lower_binary, 2, 8),
      row("com.microsoft.QLinearMul", lower_binary, 2, 8),
      row("com.microsoft.QLinearSigmoid", lower_unary, 2, 5),
      row("com.microsoft.QLinearLeakyRelu", lower_unary, 2, 5),
      row("com.microsoft.QLinearAveragePool", lower_pool, 2, 5),
      row("com.microsoft.QLinearGlobalAveragePool", lower_pool, 2, 5),
      row("com.microsoft.QLinearConv", lower_convolution, 8, 9),
      row("com.microsoft.NhwcMaxPool", lower_max_pool, 1, 1),
      row("com.microsoft.QLinearSoftmax", lower_softmax, 2, 5),
      row("com.microsoft.QLinearReduceMean", lower_reduce_mean, 2, 5),
      row("com.microsoft.QLinearWhere", lower_where, 9, 9),
      row("com.microsoft.QLinearConcat", lower_concat, 4, kAnyNumber),
  });
  return kTable;
}

}  // namespace ferrule
