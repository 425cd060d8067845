#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "ops/operator.h"
#include "optimize/match.h"
#include "optimize/rewrite.h"

namespace ferrule {
namespace {

bool keeps_type(const Node& node, size_t input = 0) {
  return node.output(0)->type.shape && node.output(0)->type == node.input(input)->type;
}

bool is_constant_of(const Value* value, double number) {
  const Tensor& data = value->constant;
  const auto equals = [&](double element) { return element == number; };
  return kNumbers.has(data.element()) && data.size() <= 1024 &&
         std::ranges::all_of(data.numbers(), equals);
}

/// For operators that can only change a shape.
Value* drop_if_same_shape(Builder& /*builder*/, const Node& node) {
  return keeps_type(node) ? node.input(0) : nullptr;
}

Value* drop_slice(Builder& /*builder*/, const Node& node) {
  const bool forwards = node.input(4) == nullptr || is_constant_of(node.input(4), 1);
  return forwards && keeps_type(node) ? node.input(0) : nullptr;
}

Value* drop_pad(Builder& /*builder*/, const Node& node) {
  return is_constant_of(node.input(1), 0) && keeps_type(node) ? node.input(0) : nullptr;
}

Value* drop_lone_concat(Builder& /*builder*/, const Node& node) {
  return node.inputs().size() == 1 ? node.input(0) : nullptr;
}

template <int kNeutral, bool kCommutes>
Value* drop_neutral(Builder& /*builder*/, const Node& node) {
  for (size_t side = 0; side < (kCommutes ? 2 : 1); ++side) {
    if (keeps_type(node, side) && is_constant_of(node.input(1 - side), kNeutral)) {
      return node.input(side);
    }
  }
  return nullptr;
}

Value* merge_transposes(Builder& builder, const Node& node) {
  std::optional<Shape> permutation = permutation_of(&node);
  if (!permutation) {
    return nullptr;
  }
  if (std::ranges::is_sorted(*permutation)) {
    return node.input(0);
  }
  const Node* first = made_by(node.input(0), "Transpose");
  const std::optional<Shape> before = permutation_of(first);
  if (!before) {
    return nullptr;
  }
  std::vector<int64_t> merged;
  for (const int64_t axis : *permutation) {
    merged.push_back((*before)[axis]);
  }
  return builder.add("Transpose", {first->input(0)}, {{"perm", merged}});
}

/// PyTorch transposes a stack of matrices by flattening its leading axes and then restoring them.
Value* transpose_stack_as_it_is(Builder& builder, const Node& node) {
  const Node* transpose = made_only_for_reader_by(node.input(0), "Transpose");
  const Node* flatten = permutation_of(transpose) == Shape{0, 2, 1}
                            ? made_by(transpose->input(0), "Reshape")
                            : nullptr;
  const size_t rank = flatten != nullptr ? rank_of(flatten->input(0)).value_or(0) : 0;
  if (rank < 2 || !flatten->output(0)->type.shape) {
    return nullptr;
  }
  Dims shape = *flatten->input(0)->type.shape;
  const Dims& flat = *flatten->output(0)->type.shape;
  std::swap(shape[rank - 2], shape[rank - 1]);
  if (flat[1] != shape[rank - 1] || flat[2] != shape[rank - 2] ||
      node.output(0)->type.shape != shape) {
    return nullptr;
  }
  std::vector<int64_t> permutation(rank);
  std::iota(permutation.begin(), permutation.end(), 0);
  std::swap(permutation[rank - 2], permutation[rank - 1]);
  return builder.add("Transpose", {flatten->input(0)}, {{"perm", permutation}});
}

/// A Reshape that copies no size from its input can read what an earlier view read.
Value* skip_earlier_view(Builder& builder, const Node& node) {
  const Node* earlier = node.input(0)->producer();
  const std::optional<Dims> sizes = node.input(1)->integers();
  const auto never_zero = [](const Dim& size) { return size.is_known() && size != 0; };
  if (earlier == nullptr || !earlier->spec->is(kView) ||
      !(node.attributes.flag("allowzero") || (sizes && std::ranges::all_of(*sizes, never_zero)))) {
    return nullptr;
  }
  return builder.add("Reshape", {earlier->input(0), node.input(1)}, node.attributes);
}

/// Replaces a computed shape with a constant one, in which 0 copies a size and -1 takes the rest.
/// That frees the values whose shapes were read, so that they can be fused away.
Value* make_shape_constant(Builder& builder, const Node& node) {
  const std::optional<Dims>& input = node.input(0)->type.shape;
  const std::optional<Dims>& wanted = node.input(1)->contents;
  if (!input || !wanted) {
    return nullptr;
  }
  Shape sizes;
  bool guessed = false;
  for (size_t axis = 0; axis < wanted->size(); ++axis) {
    const Dim& size = (*wanted)[axis];
    if (size == 0 && node.attributes.flag("allowzero")) {
      return nullptr;
    }
    const bool copied = axis < input->size() && size == (*input)[axis];
    guessed |= !size.is_known() && !copied;
    sizes.push_back(size.is_known() ? size.value() : copied ? 0 : -1);
  }
  if (guessed && product(*wanted) != product(*input)) {
    return nullptr;  // The -1 would hide that the sizes do not fit.
  }
  // A copied size may be zero, and then there would be no telling what -1 is.
  if (std::ranges::count(sizes, -1) > 1 || (guessed && std::ranges::count(sizes, 0) > 0)) {
    return nullptr;
  }
  return builder.add("Reshape", {node.input(0), builder.integers(sizes)});
}

/// Only a product with constant weights has a kernel as a Gemm, and only with a bias of one row.
Value* expand_general_gemm(Builder& builder, const Node& node) {
  const Attributes& attributes = node.attributes;
  const Value* bias = node.input(2);
  const std::optional<Dims>& shape = node.output(0)->type.shape;
  const auto is_row = [&] {
    return bias->constant && bias->constant.rank() > 0 && attributes.real("beta", 1) == 1 &&
           (*shape)[1] == bias->constant.size() && (*shape)[1] == bias->constant.shape().back();
  };
  if (!shape || shape->size() != 2 || node.input(0)->type.element != ElementType::kFloat32 ||
      (node.input(1)->constant && !attributes.flag("transA") && (bias == nullptr || is_row()))) {
    return nullptr;
  }
  // Add broadcasts both ways, so it would accept a bias that is too large.
  if (bias != nullptr && (!bias->type.shape || broadcast(*shape, *bias->type.shape) != *shape)) {
    return nullptr;
  }
  const auto operand = [&](size_t index, const char* flag) {
    return attributes.flag(flag) ? builder.add("Transpose", {node.input(index)})
                                 : node.input(index);
  };
  const auto scaled = [&](Value* value, const char* factor) {
    return builder.add("Mul", {value, builder.scalar(attributes.real(factor, 1), value)});
  };
  Value* product =
      scaled(builder.add("MatMul", {operand(0, "transA"), operand(1, "transB")}), "alpha");
  const bool adds = bias != nullptr && attributes.real("beta", 1) != 0;
  return adds ? builder.add("Add", {product, scaled(node.input(2), "beta")}) : product;
}

}  // namespace

Rules identity_rules() {
  static constexpr auto kRules = std::to_array<Rule>({
      {"Add", drop_neutral<0, true>, "drop_neutral"},
      {"Sub", drop_neutral<0, false>, "drop_neutral"},
      {"Mul", drop_neutral<1, true>, "drop_neutral"},
      {"Div", drop_neutral<1, false>, "drop_neutral"},
      {"Concat", drop_lone_concat, "drop_no_op"},
      {"Expand", drop_if_same_shape, "drop_no_op"},
      {"Flatten", drop_if_same_shape, "drop_no_op"},
      {"Gemm", expand_general_gemm, "expand_general_gemm"},
      {"Pad", drop_pad, "drop_no_op"},
      {"Reshape", drop_if_same_shape, "drop_no_op"},
      {"Reshape", transpose_stack_as_it_is, "transpose_stack"},
      {"Reshape", skip_earlier_view, "skip_earlier_view"},
      {"Reshape", make_shape_constant, "make_shape_constant"},
      {"Slice", drop_slice, "drop_no_op"},
      {"Tile", drop_if_same_shape, "drop_no_op"},
      {"Transpose", merge_transposes, "merge_transposes"},
  });
  return kRules;
}

}  // namespace ferrule
