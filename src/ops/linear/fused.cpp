// The products that ONNX Runtime's optimiser fuses, taken apart again into standard operators.

#include <algorithm>
#include <array>
#include <string>

#include "ops/builder.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

/// An activation that a fused node may name, and its attributes in the order of their values.
struct Activation {
  std::string_view op;
  std::array<std::string_view, 2> parameters;
};

constexpr auto kActivations = std::to_array<Activation>({
    {"Relu"},
    {"Sigmoid"},
    {"Tanh"},
    {"Softplus"},
    {"Softsign"},
    {"HardSwish"},
    {"Elu", {"alpha"}},
    {"LeakyRelu", {"alpha"}},
    {"ThresholdedRelu", {"alpha"}},
    {"Selu", {"alpha", "gamma"}},
    {"HardSigmoid", {"alpha", "beta"}},
});

const Activation& activation_named(const std::string& name) {
  const auto* found = std::ranges::find(kActivations, name, &Activation::op);
  if (found == kActivations.end()) {
    refuse("activation \"{}\" is not implemented", name);
  }
  return *found;
}

Values lower_fused_gemm(Builder& builder, const Node& node) {
  Attributes gemm = node.attributes.passed_on();
  Attributes parameters;
  gemm.erase("activation");
  for (const char* parameter : {"alpha", "beta", "gamma"}) {
    if (const std::string name = text("activation_{}", parameter); gemm.has(name)) {
      parameters.set(parameter, gemm.real(name));
      gemm.erase(name);
    }
  }
  Value* y = builder.add("Gemm", node.inputs(), gemm);
  const std::string name = node.attributes.string("activation", "");
  return {name.empty() ? y : builder.add(activation_named(name).op, {y}, parameters)};
}

Value* activate(Builder& builder, Value* x, const std::string& name,
                std::span<const float> values) {
  if (name == "Clip") {
    require(values.size() == 2, "activation \"Clip\" needs 2 parameters, but has {}",
            values.size());
    return builder.add("Clip", {x, builder.scalar(values[0], x), builder.scalar(values[1], x)});
  }
  const Activation& activation = activation_named(name);
  Attributes parameters;
  for (size_t index = 0; index < std::min(values.size(), activation.parameters.size()); ++index) {
    if (!activation.parameters[index].empty()) {
      parameters.set(activation.parameters[index], values[index]);
    }
  }
  return builder.add(activation.op, {x}, parameters);
}

Values lower_fused_conv(Builder& builder, const Node& node) {
  Attributes conv = node.attributes.passed_on();
  conv.erase("activation");
  conv.erase("activation_params");
  Value* y = builder.add("Conv", {node.input(0), node.input(1), node.input(2)}, conv);
  if (node.input(3) != nullptr) {
    y = builder.add("Add", {y, node.input(3)});
  }
  const std::string name = node.attributes.string("activation", "");
  return {name.empty() ? y
                       : activate(builder, y, name, node.attributes.reals("activation_params"))};
}

/// With `batch_inside`, the rows are the first axis, ahead of the batch. Einsum can say either
/// transpose without the rank, and becomes a Transpose where that is known.
Value* oriented(Builder& builder, Value* x, bool transposed, bool batch_inside) {
  const bool is_vector = x->type.shape && x->type.shape->size() == 1;
  if (is_vector || (!transposed && !batch_inside)) {
    return x;
  }
  const std::string equation =
      text("{}->{}", batch_inside ? "i...j" : "...ij", transposed ? "...ji" : "...ij");
  return builder.add("Einsum", {x}, {{"equation", equation}});
}

Values lower_fused_matmul(Builder& builder, const Node& node) {
  const Attributes& given = node.attributes;
  Value* a = oriented(builder, node.input(0), given.flag("transA"), given.flag("transBatchA"));
  Value* b = oriented(builder, node.input(1), given.flag("transB"), given.flag("transBatchB"));
  Value* y = builder.add("MatMul", {a, b});
  const float alpha = given.real("alpha", 1);
  return {alpha == 1 ? y : builder.add("Mul", {y, builder.scalar(alpha, y)})};
}

}  // namespace

OperatorTable fused_product_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "com.microsoft.FusedMatMul", .lower = lower_fused_matmul, .inputs = {2, 2}},
      {.name = "com.microsoft.FusedGemm", .lower = lower_fused_gemm, .inputs = {2, 3}},
      {.name = "com.microsoft.FusedConv", .lower = lower_fused_conv, .inputs = {2, 4}},
  });
  return kTable;
}

}  // namespace ferrule
