// The new weights are built as nodes over constants, which the next pass folds.

#include <algorithm>
#include <array>

#include "optimize/match.h"
#include "optimize/rewrite.h"
#include "optimize/rules/column.h"

namespace ferrule {
namespace {

/// With constant statistics, it is a scale and a shift for each channel.
Value* expand_batch_norm(Builder& builder, const Node& node) {
  const auto is_float_constant = [](const Value* value) {
    return value->constant.element() == ElementType::kFloat32;
  };
  const size_t rank = rank_of(node.output(0)).value_or(0);
  if (rank < 2 || !node.input(0)->type.shape || !(*node.input(0)->type.shape)[1].is_known() ||
      node.attributes.flag("training_mode") ||
      node.input(0)->type.element != ElementType::kFloat32 ||
      !std::all_of(node.inputs().begin() + 1, node.inputs().end(), is_float_constant)) {
    return nullptr;
  }
  Value* epsilon = builder.scalar(node.attributes.real("epsilon", 1e-5F), node.input(0));
  Value* deviation = builder.add("Sqrt", {builder.add("Add", {node.input(4), epsilon})});
  Value* scale = builder.add("Div", {node.input(1), deviation});
  Value* shift = builder.add("Sub", {node.input(2), builder.add("Mul", {node.input(3), scale})});
  Value* scaled = builder.add("Mul", {node.input(0), column(builder, scale, rank - 2)});
  return builder.add("Add", {scaled, column(builder, shift, rank - 2)});
}

/// A convolution with constant weights, and a constant for each channel that its result meets.
struct PerChannel {
  const Node* convolution;
  Value* constant;

  Value* weights() const { return convolution->input(1); }
  Value* bias() const { return convolution->input(2); }
  const Dim& channels() const { return (*convolution->output(0)->type.shape)[1]; }

  Value* as_list(Builder& builder) const {
    return builder.add("Expand",
                       {column(builder, constant, 0), builder.integers({channels().value()})});
  }
};

std::optional<PerChannel> match_per_channel(const Node& node) {
  for (size_t side = 0; side < 2; ++side) {
    Value* result = node.input(side);
    const Node* convolution = made_only_for_reader_by(result, "Conv");
    if (convolution == nullptr) {
      convolution = made_only_for_reader_by(result, "ConvTranspose");
    }
    if (convolution != nullptr && result->type.shape && (*result->type.shape)[1].is_known() &&
        convolution->input(1)->constant &&
        (convolution->input(2) == nullptr || convolution->input(2)->constant) &&
        varies_only_by_channel(node.input(1 - side)->constant, *result->type.shape)) {
      return PerChannel{convolution, node.input(1 - side)};
    }
  }
  return std::nullopt;
}

Value* scale_weights(Builder& builder, const Node& node) {
  const std::optional<PerChannel> match = match_per_channel(node);
  if (!match) {
    return nullptr;
  }
  // ConvTranspose has its output channels on the second axis, and only a group's worth of them.
  const Node& convolution = *match->convolution;
  const bool transposed = convolution.op == "ConvTranspose";
  if (transposed && convolution.attributes.integer("group", 1) != 1) {
    return nullptr;
  }
  Value* scale = match->as_list(builder);
  const size_t ones = match->weights()->constant.rank() - (transposed ? 2 : 1);
  Value* weights = builder.add("Mul", {match->weights(), column(builder, scale, ones)});
  Value* bias = match->bias() != nullptr ? builder.add("Mul", {match->bias(), scale}) : nullptr;
  return builder.add(convolution.op, {convolution.input(0), weights, bias}, convolution.attributes);
}

Value* shift_bias(Builder& builder, const Node& node) {
  const std::optional<PerChannel> match = match_per_channel(node);
  if (!match) {
    return nullptr;
  }
  const Node& convolution = *match->convolution;
  Value* shift = match->as_list(builder);
  Value* bias = match->bias() != nullptr ? builder.add("Add", {match->bias(), shift}) : shift;
  return builder.add(convolution.op, {convolution.input(0), match->weights(), bias},
                     convolution.attributes);
}

Value* absorb_padding(Builder& builder, const Node& node) {
  const Node* pad = made_only_for_reader_by(node.input(0), "Pad");
  const size_t rank = rank_of(node.output(0)).value_or(0);
  if (pad == nullptr || rank < 3 || !pad->input(1)->constant || pad->input(3) != nullptr ||
      pad->attributes.string("mode", "constant") != "constant" ||
      (pad->input(2) != nullptr && scalar_beside(pad->input(2), node.input(0)) != 0.0F) ||
      node.attributes.string("auto_pad", "NOTSET") != "NOTSET") {
    return nullptr;
  }
  const Shape added = pad->input(1)->constant.integers();
  const auto is_modest = [](int64_t size) { return size >= 0 && size <= INT32_MAX; };
  if (added.size() != 2 * rank || !std::ranges::all_of(added, is_modest) ||
      added[0] + added[1] + added[rank] + added[rank + 1] != 0) {
    return nullptr;
  }
  const std::span<const int64_t> own = node.attributes.integers("pads");
  std::vector<int64_t> pads(own.begin(), own.end());
  pads.resize(2 * (rank - 2));
  for (size_t axis = 0; axis < rank - 2; ++axis) {
    pads[axis] += added[2 + axis];
    pads[rank - 2 + axis] += added[rank + 2 + axis];
  }
  Attributes attributes = node.attributes;
  attributes.set("pads", pads);
  return builder.add("Conv", {pad->input(0), node.input(1), node.input(2)}, attributes);
}

}  // namespace

Rules convolution_rules() {
  static constexpr auto kRules = std::to_array<Rule>({
      {"BatchNormalization", expand_batch_norm, "expand_batch_norm"},
      {"Mul", scale_weights, "absorb_conv_scale"},
      {"Add", shift_bias, "absorb_conv_bias"},
      {"Conv", absorb_padding, "absorb_conv_padding"},
  });
  return kRules;
}

}  // namespace ferrule
