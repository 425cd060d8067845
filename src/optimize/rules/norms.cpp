// A norm that is spelled out is fused in steps: first the normalisation alone, with a scale of
// ones, then the scale that follows it, then the bias.

#include <algorithm>
#include <array>

#include "optimize/match.h"
#include "optimize/rewrite.h"

namespace ferrule {
namespace {

constexpr int64_t kLongestRow = 1 << 20;

/// A ReduceMean over the last axes, which keeps them as ones.
struct RowMean {
  Value* input;
  Shape row;
};

std::optional<RowMean> match_row_mean(const Value* value) {
  const Node* mean = made_by(value, "ReduceMean");
  if (mean == nullptr || !value->type.shape || !mean->attributes.flag("keepdims", true) ||
      mean->input(1) == nullptr || !mean->input(1)->constant) {
    return std::nullopt;
  }
  const std::span<const Dim> shape = *mean->input(0)->type.shape;
  Shape axes = mean->input(1)->constant.integers();
  for (int64_t& axis : axes) {
    axis = static_cast<int64_t>(resolve_axis(axis, shape.size()));
  }
  std::ranges::sort(axes);
  if (axes.empty() || std::ranges::adjacent_find(axes) != axes.end() ||
      axes[0] + axes.size() != shape.size()) {
    return std::nullopt;
  }
  const std::optional<Shape> row = to_shape(shape.subspan(axes[0]));
  if (!row || element_count(*row) > kLongestRow) {
    return std::nullopt;
  }
  return RowMean{mean->input(0), *row};
}

bool is_square_of(const Value* square, const Value* x) {
  if (const Node* power = made_by(square, "Pow")) {
    const Tensor& exponent = power->input(1)->constant;
    return power->input(0) == x && exponent.size() == 1 && exponent.rank() <= rank_of(x) &&
           kNumbers.has(exponent.element()) && exponent.number() == 2;
  }
  const Node* product = made_by(square, "Mul");
  return product != nullptr && product->input(0) == x && product->input(1) == x;
}

/// x / sqrt(mean(x^2) + epsilon)
struct Normalized {
  Value* x;
  Shape row;
  float epsilon;
};

std::optional<Normalized> match_quotient(Value* x, const Value* divisor) {
  const Node* root = made_by(divisor, "Sqrt");
  const std::optional<WithScalar> sum =
      split_scalar(root ? made_by(root->input(0), "Add") : nullptr);
  const std::optional<RowMean> mean = sum ? match_row_mean(sum->value) : std::nullopt;
  if (!sum || !mean || !is_square_of(mean->input, x)) {
    return std::nullopt;
  }
  return Normalized{x, mean->row, sum->scalar};
}

/// What `value` is the reciprocal of, or null.
const Value* reciprocal_of(const Value* value) {
  if (const Node* division = made_by(value, "Div")) {
    return scalar_beside(division->input(0), division->input(1)) == 1.0F ? division->input(1)
                                                                         : nullptr;
  }
  const Node* reciprocal = made_by(value, "Reciprocal");
  return reciprocal != nullptr ? reciprocal->input(0) : nullptr;
}

std::optional<Normalized> match_normalized(const Node& node) {
  if (node.op == "Div") {
    return match_quotient(node.input(0), node.input(1));
  }
  const auto found = match_quotient(node.input(0), reciprocal_of(node.input(1)));
  return found ? found : match_quotient(node.input(1), reciprocal_of(node.input(0)));
}

Value* add_norm(Builder& builder, std::string_view op, Value* x, const Normalized& match) {
  const Tensor ones(ElementType::kFloat32, match.row);
  std::ranges::fill(ones.elements<float>(), 1.0F);
  return builder.add(op, {x, builder.constant(ones)},
                     {{"axis", -std::ssize(match.row)}, {"epsilon", match.epsilon}});
}

Value* fuse_layer_norm(Builder& builder, const Node& node) {
  const std::optional<Normalized> match = match_normalized(node);
  const Node* centring = match ? made_by(match->x, "Sub") : nullptr;
  const std::optional<RowMean> mean = centring ? match_row_mean(centring->input(1)) : std::nullopt;
  if (!match || !mean || mean->input != centring->input(0) || mean->row != match->row) {
    return nullptr;
  }
  return add_norm(builder, "LayerNormalization", mean->input, *match);
}

Value* fuse_rms_norm(Builder& builder, const Node& node) {
  const std::optional<Normalized> match = match_normalized(node);
  return match ? add_norm(builder, "RMSNormalization", match->x, *match) : nullptr;
}

/// A norm without a bias, and a constant that its result meets, shaped like its constant scale.
std::pair<const Node*, Value*> match_parameter(Builder& builder, const Node& node,
                                               std::string_view op) {
  for (size_t side = 0; side < 2; ++side) {
    const Node* norm = made_only_for_reader_by(node.input(side), op);
    const Tensor& data = node.input(1 - side)->constant;
    if (norm == nullptr || norm->input(2) != nullptr || norm->outputs().size() > 1 ||
        data.element() != ElementType::kFloat32 || data.rank() > rank_of(norm->input(0))) {
      continue;
    }
    const Tensor& scale = norm->input(1)->constant;
    if (scale.element() == ElementType::kFloat32 && data.size() == scale.size() &&
        data.rank() >= scale.rank() &&
        Shape(data.shape().range(data.rank() - scale.rank(), data.rank())) == scale.shape()) {
      return {norm, builder.constant(data.reshaped(scale.shape()))};
    }
  }
  return {};
}

Value* absorb_scale(Builder& builder, const Node& node) {
  for (const char* op : {"LayerNormalization", "RMSNormalization"}) {
    if (const auto [norm, factor] = match_parameter(builder, node, op); norm != nullptr) {
      Value* scale = builder.add("Mul", {norm->input(1), factor});
      return builder.add(op, {norm->input(0), scale}, norm->attributes);
    }
  }
  return nullptr;
}

Value* absorb_bias(Builder& builder, const Node& node) {
  const auto [norm, bias] = match_parameter(builder, node, "LayerNormalization");
  return norm != nullptr
             ? builder.add(norm->op, {norm->input(0), norm->input(1), bias}, norm->attributes)
             : nullptr;
}

}  // namespace

Rules norm_fusions() {
  static constexpr auto kRules = std::to_array<Rule>({
      {"Div", fuse_layer_norm, "fuse_layer_norm", "LayerNormalization"},
      {"Mul", fuse_layer_norm, "fuse_layer_norm", "LayerNormalization"},
      {"Div", fuse_rms_norm, "fuse_rms_norm", "RMSNormalization"},
      {"Mul", fuse_rms_norm, "fuse_rms_norm", "RMSNormalization"},
      {"Mul", absorb_scale, "absorb_norm_parameters"},
      {"Add", absorb_bias, "absorb_norm_parameters"},
  });
  return kRules;
}

}  // namespace ferrule
