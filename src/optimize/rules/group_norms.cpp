// Exporters write a group norm as an instance norm between two reshapes, then a scale and a bias
// for each channel. The reshapes are fused first, and then the other two move into the parameters.

#include <array>

#include "optimize/match.h"
#include "optimize/rewrite.h"

namespace ferrule {
namespace {

constexpr std::string_view kGroupNorm = "GroupNormalization";
constexpr int64_t kMostChannels = 1 << 20;

/// A list of `channels` in which each element of `values` is repeated equally often.
Value* for_each_channel(Builder& builder, Value* values, int64_t channels) {
  const int64_t count = values->constant.size();
  Value* column = builder.add("Reshape", {values, builder.integers({count, 1})});
  Value* repeated = builder.add("Expand", {column, builder.integers({count, channels / count})});
  return builder.add("Reshape", {repeated, builder.integers({channels})});
}

bool has_constant_parameters(const Node* norm) {
  return norm != nullptr && norm->input(1)->constant.element() == ElementType::kFloat32 &&
         norm->input(2)->constant.element() == ElementType::kFloat32;
}

Value* fuse_group_norm(Builder& builder, const Node& node) {
  const Node* norm = made_only_for_reader_by(node.input(0), "InstanceNormalization");
  const Node* grouping =
      has_constant_parameters(norm) ? made_by(norm->input(0), "Reshape") : nullptr;
  if (grouping == nullptr || rank_of(node.output(0)).value_or(0) < 3 ||
      rank_of(norm->output(0)).value_or(0) < 3 ||
      grouping->input(0)->type != node.output(0)->type) {
    return nullptr;
  }
  const Dims& shape = *node.output(0)->type.shape;
  const int64_t groups = norm->input(1)->constant.size();
  const int64_t channels = shape[1].is_known() ? shape[1].value() : 0;
  if ((*norm->output(0)->type.shape)[0] != shape[0] || groups == 0 || channels == 0 ||
      channels > kMostChannels || channels % groups != 0) {
    return nullptr;
  }
  Value* scale = for_each_channel(builder, norm->input(1), channels);
  Value* bias = for_each_channel(builder, norm->input(2), channels);
  Attributes attributes = norm->attributes;
  attributes.set("num_groups", groups);
  return builder.add(kGroupNorm, {grouping->input(0), scale, bias}, attributes);
}

/// For a Mul or an Add of a group norm and a constant for each channel.
Value* absorb_parameter(Builder& builder, const Node& node) {
  for (size_t side = 0; side < 2; ++side) {
    const Node* norm = made_only_for_reader_by(node.input(side), kGroupNorm);
    Value* constant = node.input(1 - side);
    if (!has_constant_parameters(norm) || norm->input(1)->constant.size() == 0 ||
        !norm->output(0)->type.shape ||
        !varies_only_by_channel(constant->constant, *norm->output(0)->type.shape)) {
      continue;
    }
    Value* list = for_each_channel(builder, constant, norm->input(1)->constant.size());
    Value* scale = node.op == "Mul" ? builder.add("Mul", {norm->input(1), list}) : norm->input(1);
    Value* bias = builder.add(node.op, {norm->input(2), list});
    return builder.add(kGroupNorm, {norm->input(0), scale, bias}, norm->attributes);
  }
  return nullptr;
}

}  // namespace

Rules group_norm_fusions() {
  static constexpr auto kRules = std::to_array<Rule>({
      {"Reshape", fuse_group_norm, "fuse_group_norm", kGroupNorm},
      {"Mul", absorb_parameter, "absorb_norm_parameters"},
      {"Add", absorb_parameter, "absorb_norm_parameters"},
  });
  return kRules;
}

}  // namespace ferrule
