// Each of these activations is a number times x times a gate of x, and exporters write the three
// factors in any order. So the product is taken apart first, and then only the gate is matched.

#include <array>
#include <cmath>
#include <numbers>

#include "optimize/match.h"
#include "optimize/rewrite.h"

namespace ferrule {
namespace {

struct Gated {
  Value* x;
  Value* gate;
  float coefficient;
};

/// The two ways to read a Mul, or a Mul that is then scaled, as a gated product.
std::vector<Gated> readings(const Node& node) {
  WithScalar outer{node.output(0), 1};
  if (node.op == "Div") {
    outer = {node.input(0), 1 / scalar_beside(node.input(1), node.input(0)).value_or(NAN)};
  } else if (const std::optional<WithScalar> scaled = split_scalar(&node)) {
    outer = *scaled;
  }
  const Node* product =
      outer.value == node.output(0) ? &node : made_only_for_reader_by(outer.value, "Mul");
  if (product == nullptr || node.output(0)->type.element != ElementType::kFloat32) {
    return {};
  }
  const WithScalar a = without_scaling(product->input(0));
  const WithScalar b = without_scaling(product->input(1));
  const float coefficient = outer.scalar * a.scalar * b.scalar;
  return {{a.value, b.value, coefficient}, {b.value, a.value, coefficient}};
}

/// What `addend` is added to, or null.
Value* plus(const Value* sum, double addend) {
  const std::optional<WithScalar> parts = split_scalar(made_by(sum, "Add"));
  return parts && is_close(parts->scalar, addend) ? parts->value : nullptr;
}

/// What is multiplied by `factor`, or null.
Value* times(Value* product, double factor) {
  const WithScalar parts = without_scaling(product);
  return is_close(parts.scalar, factor) ? parts.value : nullptr;
}

bool is_cube(const Value* value, const Value* x) {
  if (const Node* power = made_by(value, "Pow")) {
    return power->input(0) == x && scalar_beside(power->input(1), x) == 3.0F;
  }
  const Node* product = made_by(value, "Mul");
  for (size_t side = 0; product != nullptr && side < 2; ++side) {
    const Node* square = made_by(product->input(side), "Mul");
    if (square && square->input(0) == x && square->input(1) == x && product->input(1 - side) == x) {
      return true;
    }
  }
  return false;
}

/// tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))
bool is_tanh_gate(const Value* value, const Value* x) {
  const Node* tanh = made_by(value, "Tanh");
  const Node* sum =
      tanh ? made_by(times(tanh->input(0), std::sqrt(2 / std::numbers::pi)), "Add") : nullptr;
  for (size_t side = 0; sum != nullptr && side < 2; ++side) {
    if (sum->input(side) == x && is_cube(times(sum->input(1 - side), 0.044715), x)) {
      return true;
    }
  }
  return false;
}

Value* fuse_gelu(Builder& builder, const Node& node) {
  for (const auto& [x, gate, coefficient] : readings(node)) {
    const Value* curve = is_close(coefficient, 0.5) ? plus(gate, 1) : nullptr;
    const Node* erf = made_by(curve, "Erf");
    // A float16 model has the root as that type rounds it, which changes a GELU by 3e-5 at most.
    constexpr double kRootInFloat16 = 1.4140625;
    if (erf != nullptr && (times(erf->input(0), 1 / std::numbers::sqrt2) == x ||
                           times(erf->input(0), 1 / kRootInFloat16) == x)) {
      return builder.add("Gelu", {x});
    }
    if (is_tanh_gate(curve, x)) {
      return builder.add("Gelu", {x}, {{"approximate", "tanh"}});
    }
  }
  return nullptr;
}

Value* fuse_swish(Builder& builder, const Node& node) {
  for (const auto& [x, gate, coefficient] : readings(node)) {
    const Node* sigmoid = coefficient == 1 ? made_only_for_reader_by(gate, "Sigmoid") : nullptr;
    if (sigmoid != nullptr && without_scaling(sigmoid->input(0)).value == x) {
      return builder.add("Swish", {x}, {{"alpha", without_scaling(sigmoid->input(0)).scalar}});
    }
  }
  return nullptr;
}

Value* fuse_hard_swish(Builder& builder, const Node& node) {
  for (const auto& [x, gate, coefficient] : readings(node)) {
    const Node* sigmoid = made_by(gate, "HardSigmoid");
    const Node* clip = made_by(gate, "Clip");
    const bool by_sigmoid = sigmoid != nullptr && sigmoid->input(0) == x && coefficient == 1 &&
                            is_close(sigmoid->attributes.real("alpha", 0.2F), 1.0 / 6) &&
                            sigmoid->attributes.real("beta", 0.5F) == 0.5F;
    const bool by_clip =
        clip != nullptr && plus(clip->input(0), 3) == x && is_close(coefficient, 1.0 / 6) &&
        scalar_beside(clip->input(1), x) == 0.0F && scalar_beside(clip->input(2), x) == 6.0F;
    if (by_sigmoid || by_clip) {
      return builder.add("HardSwish", {x});
    }
  }
  return nullptr;
}

}  // namespace

Rules activation_fusions() {
  static constexpr auto kRules = std::to_array<Rule>({
      {"Mul", fuse_gelu, "fuse_gelu", "Gelu"},
      {"Div", fuse_gelu, "fuse_gelu", "Gelu"},
      {"Mul", fuse_swish, "fuse_swish", "Swish"},
      {"Mul", fuse_hard_swish, "fuse_hard_swish", "HardSwish"},
      {"Div", fuse_hard_swish, "fuse_hard_swish", "HardSwish"},
  });
  return kRules;
}

}  // namespace ferrule
