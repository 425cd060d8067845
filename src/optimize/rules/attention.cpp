// Attention is fused in steps too: first the two products and the softmax between them, then the
// scalings and the transposes around those.

#include <array>
#include <cmath>

#include "ops/attention/attention.h"
#include "optimize/match.h"
#include "optimize/rewrite.h"

namespace ferrule {
namespace {

constexpr std::string_view kAttention = "ferrule.Attention";

/// The scores that go into a softmax: scale * product, with a mask added or filled in.
struct Scores {
  const Node* product = nullptr;
  float scale = 1;
  Value* added = nullptr;
  const Node* filled = nullptr;  ///< A Where that replaces some scores with a constant.
};

std::optional<Scores> match_product(Value* value) {
  const auto [unscaled, scale] = without_scaling(value);
  const Node* product = made_only_for_reader_by(unscaled, "MatMul");
  return product != nullptr ? std::optional(Scores{product, scale}) : std::nullopt;
}

std::optional<Scores> match_scores(Value* value) {
  const Node* sum = made_only_for_reader_by(value, "Add");
  const Node* where = made_only_for_reader_by(value, "Where");
  for (size_t side = 0; side < 2; ++side) {
    if (std::optional<Scores> scores = sum ? match_product(sum->input(side)) : std::nullopt) {
      scores->added = sum->input(1 - side);
      return scores;
    }
    if (std::optional<Scores> scores =
            where ? match_product(where->input(1 + side)) : std::nullopt) {
      scores->filled = where;
      const auto fill = scalar_beside(where->input(2 - side), where->input(1 + side));
      return fill && *fill <= kAbsorbsAnyScore ? scores : std::nullopt;
    }
  }
  return match_product(value);
}

Value* mask_of(Builder& builder, const Scores& scores) {
  if (scores.filled == nullptr) {
    return scores.added;
  }
  Values choices = scores.filled->inputs();
  Value*& kept = choices[1]->constant ? choices[2] : choices[1];
  kept = builder.scalar(0, kept);
  return builder.add("Where", choices);
}

/// The input of Where(IsNaN(x), 0, x), with which PyTorch clears rows that are wholly masked.
Value* without_nan_guard(const Value* value) {
  const Node* where = made_only_for_reader_by(value, "Where");
  const Node* test = where ? made_only_for_reader_by(where->input(0), "IsNaN") : nullptr;
  if (test == nullptr || test->input(0) != where->input(2) ||
      scalar_beside(where->input(1), where->input(2)) != 0.0F) {
    return nullptr;
  }
  return where->input(2)->readers().size() == 2 && !where->input(2)->is_graph_output()
             ? where->input(2)
             : nullptr;
}

/// A Softmax over the last axis of scores of rank 3 or 4.
bool is_row_softmax(const Node* softmax) {
  const auto rank = static_cast<int64_t>(softmax ? rank_of(softmax->output(0)).value_or(0) : 0);
  const int64_t axis = softmax != nullptr ? softmax->attributes.integer("axis", -1) : 0;
  return (rank == 3 || rank == 4) && (axis == -1 || axis == rank - 1) &&
         softmax->output(0)->type.element == ElementType::kFloat32;
}

Value* fuse_attention(Builder& builder, const Node& node) {
  Value* guarded = without_nan_guard(node.input(0));
  const Node* softmax = guarded != nullptr ? made_by(guarded, "Softmax")
                                           : made_only_for_reader_by(node.input(0), "Softmax");
  const std::optional<Scores> scores =
      is_row_softmax(softmax) ? match_scores(softmax->input(0)) : std::nullopt;
  if (!scores) {
    return nullptr;
  }
  const std::optional<size_t> rank = rank_of(softmax->output(0));
  const WithScalar key = without_scaling(scores->product->input(1));
  Values inputs = {scores->product->input(0), key.value, node.input(1)};
  for (const Value* input : inputs) {
    if (rank_of(input) != rank) {
      return nullptr;
    }
  }
  if (!std::isnormal(scores->scale * key.scalar)) {
    return nullptr;
  }
  // A batch of matrices is one batch entry with that many heads.
  Value* leading = rank == 3U ? builder.integers({0}) : nullptr;
  for (Value*& input : inputs) {
    input = leading != nullptr ? builder.add("Unsqueeze", {input, leading}) : input;
  }
  inputs[1] = builder.add("Transpose", {inputs[1]}, {{"perm", std::vector<int64_t>{0, 1, 3, 2}}});
  inputs.push_back(mask_of(builder, *scores));
  Value* result = builder.add(kAttention, inputs,
                              {{"scale", scores->scale * key.scalar},
                               {"zero_nan_rows", int64_t{guarded != nullptr}},
                               {"mask_replaces", int64_t{scores->filled != nullptr}}});
  return leading != nullptr ? builder.add("Squeeze", {result, leading}) : result;
}

bool swaps_heads_and_rows(const Node* transpose) {
  return permutation_of(transpose) == Shape{0, 2, 1, 3};
}

void toggle(Attributes& attributes, std::string_view flag) {
  attributes.set(flag, int64_t{!attributes.flag(flag)});
}

Value* absorb_inputs(Builder& builder, const Node& node) {
  static constexpr std::array kFlags = {"query_rows_first", "key_rows_first", "value_rows_first"};
  Values inputs = node.inputs();
  Attributes attributes = node.attributes;
  for (size_t index = 0; index < kFlags.size(); ++index) {
    const WithScalar unscaled = without_scaling(inputs[index]);
    const float scale = attributes.real("scale", 1) * unscaled.scalar;
    if (index < 2 && std::isnormal(scale)) {
      inputs[index] = unscaled.value;
      attributes.set("scale", scale);
    }
    if (const Node* transpose = made_by(inputs[index], "Transpose");
        swaps_heads_and_rows(transpose)) {
      inputs[index] = transpose->input(0);
      toggle(attributes, kFlags[index]);
    }
  }
  return inputs != node.inputs() ? builder.add(kAttention, inputs, attributes) : nullptr;
}

Value* absorb_output_transpose(Builder& builder, const Node& node) {
  const Node* attention = made_only_for_reader_by(node.input(0), kAttention);
  if (attention == nullptr || !swaps_heads_and_rows(&node)) {
    return nullptr;
  }
  Attributes attributes = attention->attributes;
  toggle(attributes, "output_rows_first");
  return builder.add(kAttention, attention->inputs(), attributes);
}

}  // namespace

Rules attention_fusions() {
  static constexpr auto kRules = std::to_array<Rule>({
      {"MatMul", fuse_attention, "fuse_attention", kAttention},
      {kAttention, absorb_inputs, "absorb_attention_layout"},
      {"Transpose", absorb_output_transpose, "absorb_attention_layout"},
  });
  return kRules;
}

}  // namespace ferrule
