#pragma once

// The steps that the lowerings onto ferrule.Attention share. Sizes are constants where they are
// known at load, and otherwise shape arithmetic that inference can follow.

#include <cstdint>
#include <optional>
#include <string>

#include "ops/builder.h"

namespace ferrule {

/// Queries, keys or values: [batch, heads, rows, size], or else [batch, rows, heads, size].
struct Heads {
  Value* value = nullptr;
  bool rows_first = false;

  int64_t row_axis() const { return rows_first ? 1 : 2; }
};

/// The operands of ferrule.Attention, and its attributes.
struct AttentionCall {
  Heads query;
  Heads key;
  Heads value;
  Value* mask = nullptr;
  Value* key_lengths = nullptr;
  /// By default, one over the root of the head size.
  std::optional<float> scale;
  std::string causal = "none";
  int64_t window = 0;
  float softcap = 0;
  bool grouped = false;
  bool zero_masked_rows = false;
};

/// How far from its own position a query can see, on either side.
struct KeyWindow {
  std::optional<int64_t> behind;
  std::optional<int64_t> ahead;
};

class AttentionSteps {
 public:
  explicit AttentionSteps(Builder& builder) : builder_(builder) {}

  /// The size of an axis, as int64 [1].
  Value* size(Value* x, int64_t axis);
  Value* rows(Heads heads) { return size(heads.value, heads.row_axis()); }

  /// The numbers from 0 up to a `size`.
  Value* positions(Value* count);

  /// Joins lists of sizes.
  Value* join(Values lists);
  Value* unsqueeze(Value* x, std::initializer_list<int64_t> axes);
  /// Pads the end of an axis up to `length`, if it is shorter, with `fill` or else with zeros.
  Value* lengthened(Value* x, int64_t axis, Value* length, Value* fill = nullptr);

  /// From [batch, rows, heads * size].
  Heads split_heads(Value* x, int64_t heads);
  Value* heads_first(Heads heads);
  /// To [batch, rows, heads * size].
  Value* merge_heads(Heads heads);

  /// The rows of `past`, which has heads first and may be left out, and then those of `heads`.
  Heads after(Value* past, Heads heads);

  /// Adds to the mask. `bias` may be left out.
  void add_bias(AttentionCall& call, Value* bias);

  /// Adds `penalty` to the scores where `visible` is false.
  void hide(AttentionCall& call, Value* visible, double penalty);

  /// Hides the keys outside a window. Query i stands at key i plus `offset`, which may be left out.
  void hide_outside(AttentionCall& call, KeyWindow window, Value* offset);

  /// Puts the earlier keys and values, if there are any, ahead of the call's, and applies the
  /// window. The first query stands at the first new key.
  void continue_from(AttentionCall& call, Value* past_key, Value* past_value, KeyWindow window);

  /// The result is laid out like the query.
  Heads attend(AttentionCall call);

  // The same in ordinary operators, for what has to see or change the scores.

  /// The scaled scores, with no mask.
  Value* scores(AttentionCall call);
  /// The weighted sums of the values, which are cast to the type of the weights.
  Heads mix(const AttentionCall& call, Value* weights);

 private:
  /// Returns the factor that is left to apply, after scaling the query if that takes a run.
  float settle_scale(AttentionCall& call);
  /// Heads first, with each as often as the queries need it.
  Value* repeated(Heads heads, Heads query);

  Builder& builder_;
};

/// Whether an optional output is worth computing.
inline bool is_used(const Value* output) {
  return output != nullptr && output->is_used();
}

/// The attribute, which must be a sensible number of heads.
int64_t head_count(const Attributes& attributes, std::string_view name);

}  // namespace ferrule
