// The standard's Attention and FlexAttention. They become ferrule.Attention, unless something has
// to see or change the scores.

#include <algorithm>
#include <array>
#include <limits>

#include "ops/attention/lowering.h"
#include "ops/control/bodies.h"
#include "ops/operator.h"
#include "ops/prepare.h"

namespace ferrule {
namespace {

enum Input { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyLengths };

constexpr double kHidden = -std::numeric_limits<double>::infinity();

std::optional<float> given_scale(const Attributes& attributes) {
  return attributes.has("scale") ? std::optional(attributes.real("scale")) : std::nullopt;
}

ElementType softmax_type(const Attributes& attributes, ElementType fallback) {
  return element_type_numbered(
      attributes.integer("softmax_precision", static_cast<int64_t>(fallback)));
}

/// Whether ferrule.Attention, which computes narrow floats in float32, is precise enough.
bool suits_fused(ElementType softmax, ElementType element) {
  return softmax == element || softmax == ElementType::kFloat32;
}

KeyWindow window_of(const Attributes& attributes) {
  const auto bound = [&](std::string_view name) {
    const int64_t size = attributes.integer(name, -1);
    require(size >= -1, "{} should be -1 or more, but is {}", name, size);
    return size >= 0 ? std::optional(size) : std::nullopt;
  };
  KeyWindow window = {bound("left_window_size"), bound("right_window_size")};
  if (attributes.flag("is_causal")) {
    window.ahead = 0;
  }
  return window;
}

class StandardAttention {
 public:
  StandardAttention(Builder& builder, const Node& node)
      : builder_(builder), steps_(builder), node_(node), attributes_(node.attributes) {}

  Values lower() {
    const bool is_packed = node_.input(kQuery)->type.shape
                               ? known_shape(node_.input(kQuery)).size() == 3
                               : attributes_.has("q_num_heads");
    call_ = {.query = operand(kQuery, "q_num_heads", is_packed),
             .key = operand(kKey, "kv_num_heads", is_packed),
             .value = operand(kValue, "kv_num_heads", is_packed),
             .key_lengths = node_.input(kKeyLengths),
             .scale = given_scale(attributes_),
             .grouped = true,
             .zero_masked_rows = true};
    place_keys();
    apply_mask();

    const ElementType element = node_.input(kQuery)->type.element;
    const ElementType softmax = softmax_type(attributes_, element);
    const float softcap = attributes_.real("softcap", 0);
    const int64_t mode = attributes_.integer("qk_matmul_output_mode", 0);
    require(mode >= 0 && mode <= 3, "qk_matmul_output_mode should be 0 to 3, but is {}", mode);
    Values results(4);
    Heads y;
    if (softcap > 0 || is_used(node_.output(3)) || !suits_fused(softmax, element)) {
      const std::array<Value*, 4> stages = spell_out(softcap, softmax);
      results[3] = stages[mode];
      y = steps_.mix(call_, stages.back());
    } else {
      y = steps_.attend(call_);
    }
    results[0] = is_packed ? steps_.merge_heads(y) : y.value;
    results[1] = is_used(node_.output(1)) ? steps_.heads_first(call_.key) : nullptr;
    results[2] = is_used(node_.output(2)) ? steps_.heads_first(call_.value) : nullptr;
    return results;
  }

 private:
  Heads operand(Input input, std::string_view heads, bool is_packed) {
    Value* x = node_.input(input);
    if (is_packed) {
      return steps_.split_heads(x, head_count(attributes_, heads));
    }
    if (const std::optional<Dims>& shape = x->type.shape) {
      require(shape->size() == 4, "input {} should have rank 4, but has shape {}",
              static_cast<int>(input), *shape);
    }
    if (attributes_.has(heads)) {
      const Dim count = head_count(attributes_, heads);
      require(!x->type.shape || compatible(known_shape(x)[1], count),
              "{} is {}, but input {} has another number of heads", heads, count,
              static_cast<int>(input));
    }
    return {x};
  }

  /// Joins the cache, and settles which keys a query sees from where it stands.
  void place_keys() {
    const KeyWindow window = window_of(attributes_);
    if (call_.key_lengths == nullptr) {
      steps_.continue_from(call_, node_.input(kPastKey), node_.input(kPastValue), window);
      return;
    }
    require(node_.input(kPastKey) == nullptr && node_.input(kPastValue) == nullptr,
            "nonpad_kv_seqlen cannot be given together with past keys or values");
    steps_.hide_outside(call_, window, builder_.add("Sub", {lengths(), steps_.rows(call_.query)}));
  }

  Value* lengths() { return steps_.unsqueeze(call_.key_lengths, {1, 2, 3}); }

  void apply_mask() {
    Value* mask = node_.input(kMask);
    if (mask == nullptr) {
      return;
    }
    AttentionCall alone = {.query = call_.query};
    if (mask->type.element == ElementType::kBool) {
      steps_.hide(alone, mask, kHidden);
    } else {
      steps_.add_bias(alone, mask);
    }
    steps_.add_bias(call_, node_.opset >= 24 ? padded(alone.mask) : alone.mask);
  }

  /// A mask that has too few columns hides the other keys.
  Value* padded(Value* mask) {
    const std::optional<Dims>& shape = mask->type.shape;
    const std::optional<Dims>& key = call_.key.value->type.shape;
    if (shape && (shape->empty() || (key && shape->back() == (*key)[call_.key.row_axis()]))) {
      return mask;
    }
    Value* keys = steps_.rows(call_.key);
    return steps_.lengthened(mask, -1, keys, builder_.scalar(kHidden, mask));
  }

  /// The scores, then capped, then masked, and then the weights.
  std::array<Value*, 4> spell_out(float softcap, ElementType softmax) {
    if (call_.causal != "none") {
      Value* past = node_.input(kPastKey);
      steps_.hide_outside(call_, {.ahead = 0}, past != nullptr ? steps_.size(past, 2) : nullptr);
    }
    if (call_.key_lengths != nullptr) {
      Value* keys = steps_.positions(steps_.rows(call_.key));
      steps_.hide(call_, builder_.add("Less", {keys, lengths()}), kHidden);
    }
    Value* raw = steps_.scores(call_);
    Value* capped = raw;
    if (softcap > 0) {
      Value* cap = builder_.scalar(softcap, raw);
      capped = builder_.add("Mul", {builder_.add("Tanh", {builder_.add("Div", {raw, cap})}), cap});
    }
    Value* masked = call_.mask != nullptr ? builder_.add("Add", {capped, call_.mask}) : capped;
    Value* weights = builder_.add("Softmax", {builder_.cast(masked, softmax)});
    weights = builder_.cast(weights, raw->type.element);
    if (call_.mask != nullptr) {
      Value* largest = builder_.add("ReduceMax", {masked, builder_.integers({-1})});
      Value* sees_none = builder_.add("Equal", {largest, builder_.scalar(kHidden, raw)});
      weights = builder_.add("Where", {sees_none, builder_.scalar(0, raw), weights});
    }
    return {raw, capped, masked, weights};
  }

  Builder& builder_;
  AttentionSteps steps_;
  const Node& node_;
  const Attributes& attributes_;
  AttentionCall call_;
};

Values lower_attention(Builder& builder, const Node& node) {
  return StandardAttention(builder, node).lower();
}

/// Puts the node's body of that name, if it has one, in the graph and applies it to `x`.
Value* modified(Builder& builder, const Node& node, std::string_view name, Value* x) {
  const auto body = std::ranges::find(node.bodies, name, &Body::name);
  if (body == node.bodies.end()) {
    return x;
  }
  Graph& graph = *body->graph;
  Values inputs = {x};
  inputs.insert(inputs.end(), node.inputs().end() - node.captures, node.inputs().end());
  require(graph.inputs().size() == inputs.size() && graph.outputs().size() == 1,
          "{} should have one input and one output", name);
  for (size_t index = 0; index < inputs.size(); ++index) {
    static_cast<Fact&>(*graph.inputs()[index]) = *inputs[index];
  }
  Problems problems;
  prepare_graph(graph, problems);
  problems.throw_if_any();
  return builder.cast(splice_body(builder, graph, inputs)[0], x->type.element);
}

Values lower_flex_attention(Builder& builder, const Node& node) {
  for (const Body& body : node.bodies) {
    if (body.name != "score_mod" && body.name != "prob_mod") {
      refuse("attribute \"{}\" is not implemented", body.name);
    }
  }
  AttentionSteps steps(builder);
  const AttentionCall call = {.query = {node.input(kQuery)},
                              .key = {node.input(kKey)},
                              .value = {node.input(kValue)},
                              .scale = given_scale(node.attributes),
                              .grouped = true};
  const ElementType element = node.input(kQuery)->type.element;
  const ElementType softmax = softmax_type(
      node.attributes, element == ElementType::kFloat64 ? element : ElementType::kFloat32);
  if (node.bodies.empty() && suits_fused(softmax, element)) {
    return {steps.attend(call).value};
  }
  Value* scores = modified(builder, node, "score_mod", builder.cast(steps.scores(call), softmax));
  Value* weights = modified(builder, node, "prob_mod", builder.add("Softmax", {scores}));
  return {builder.cast(steps.mix(call, weights).value, element)};
}

}  // namespace

OperatorTable standard_attention_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "Attention", .lower = lower_attention, .inputs = {3, 7}, .most_outputs = 4},
      {.name = "ai.onnx.preview.FlexAttention", .lower = lower_flex_attention, .inputs = {3, 3}},
  });
  return kTable;
}

}  // namespace ferrule
