// The operators that ONNX Runtime's optimiser and quantiser put in encoders, taken apart again.

#include <array>

#include "ops/attention/lowering.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

constexpr float kDefaultEpsilon = 1e-12F;

/// `term` may be left out.
Value* plus(Builder& builder, Value* x, Value* term) {
  return term != nullptr ? builder.add("Add", {x, term}) : x;
}

/// What Attention, QAttention and MultiHeadAttention share.
class EncoderAttention {
 public:
  EncoderAttention(Builder& builder, const Node& node)
      : builder_(builder),
        steps_(builder),
        node_(node),
        heads_(head_count(node.attributes, "num_heads")) {}

  Values lower_packed() {
    refuse_decoder_options();
    node_.attributes.ignore({"rotary_embedding_dim"});
    Value* weights = node_.input(1);
    Value* widths = nullptr;
    if (const auto given = node_.attributes.integers("qkv_hidden_sizes"); !given.empty()) {
      require(given.size() == 3, "qkv_hidden_sizes should have 3 values, but has {}", given.size());
      widths = builder_.integers(given);
    } else {
      widths = thirds(weights);
    }
    const Values matrices = split(weights, widths);
    const Values biases = split(node_.input(2), widths);
    Values operands(3);
    for (size_t index = 0; index < 3; ++index) {
      Value* product = builder_.add("MatMul", {node_.input(0), matrices[index]});
      operands[index] = plus(builder_, product, biases[index]);
    }
    return self_attend(operands, node_.input(3), node_.input(5), node_.input(4));
  }

  Values lower_quantized() {
    refuse_decoder_options();
    const auto in = [&](size_t index) { return node_.input(index); };
    Value* packed = builder_.add("com.microsoft.MatMulIntegerToFloat",
                                 {in(0), in(1), in(3), in(4), in(6), in(7), in(2)});
    return self_attend(split(packed, thirds(in(1))), in(5), nullptr, in(8));
  }

  Values lower_multi_head() {
    Value* query = node_.input(0);
    Value* key = node_.input(1);
    Value* value = node_.input(2);
    if (key == nullptr || value == nullptr) {
      refuse("keys and values that are packed into another input are not implemented");
    }
    // Keys and values that come as heads are from a cache, and have had their bias.
    const bool is_cached = key->type.shape && key->type.shape->size() == 4;
    Values biases(3);
    if (Value* bias = node_.input(3)) {
      Value* width = steps_.size(query, -1);
      Value* rest =
          builder_.add("Sub", {steps_.size(bias, 0), builder_.add("Add", {width, width})});
      biases = split(bias, steps_.join({width, width, rest}));
    }
    const auto heads = [&](Value* x, Value* bias) {
      return steps_.split_heads(plus(builder_, x, bias), heads_);
    };
    call_ = {.query = heads(query, biases[0]),
             .key = is_cached ? Heads{key} : heads(key, biases[1]),
             .value = is_cached ? Heads{value} : heads(value, biases[2])};
    return {attend(node_.input(4), node_.input(5), node_.input(6), node_.input(7)),
            is_used(node_.output(1)) ? steps_.heads_first(call_.key) : nullptr,
            is_used(node_.output(2)) ? steps_.heads_first(call_.value) : nullptr};
  }

 private:
  void refuse_decoder_options() const {
    for (const std::string_view name : {"do_rotary", "past_present_share_buffer"}) {
      if (node_.attributes.flag(name)) {
        refuse("attribute \"{}\" is not implemented", name);
      }
    }
  }

  Value* thirds(Value* weights) {
    Value* third = builder_.add("Div", {steps_.size(weights, -1), builder_.integers({3})});
    return steps_.join({third, third, third});
  }

  /// The parts for the queries, the keys and the values, of something that may be left out.
  Values split(Value* packed, Value* widths) {
    return packed != nullptr ? builder_.add("Split", {packed, widths}, {{"axis", int64_t{-1}}}, 3)
                             : Values(3);
  }

  /// `past` and the second result hold the keys and the values, stacked.
  Values self_attend(const Values& operands, Value* mask, Value* bias, Value* past) {
    call_ = {.query = steps_.split_heads(operands[0], heads_),
             .key = steps_.split_heads(operands[1], heads_),
             .value = steps_.split_heads(operands[2], heads_)};
    const auto earlier = [&](int64_t index) {
      return past != nullptr ? builder_.add("Gather", {past, builder_.integer(index)}) : nullptr;
    };
    Value* past_key = earlier(0);
    Value* y = attend(mask, bias, past_key, earlier(1));
    if (!is_used(node_.output(1))) {
      return {y};
    }
    return {y, steps_.join({steps_.unsqueeze(steps_.heads_first(call_.key), {0}),
                            steps_.unsqueeze(steps_.heads_first(call_.value), {0})})};
  }

  Value* attend(Value* mask, Value* bias, Value* past_key, Value* past_value) {
    if (const float scale = node_.attributes.real("scale", 0); scale != 0) {
      call_.scale = scale;
    }
    const KeyWindow window =
        node_.attributes.flag("unidirectional") ? KeyWindow{.ahead = 0} : KeyWindow{};
    steps_.continue_from(call_, past_key, past_value, window);
    // The penalty is finite, so a query that has nothing but padding still gets an average.
    const float penalty = node_.attributes.real("mask_filter_value", -10000);
    if (mask != nullptr) {
      steps_.hide(call_, visible_keys(mask), penalty);
    }
    steps_.add_bias(call_, bias);
    return steps_.merge_heads(steps_.attend(call_));
  }

  /// A mask is [batch, keys], [batch, queries, keys], or a list of bounds.
  Value* visible_keys(Value* mask) {
    const Dims& shape = known_shape(mask);
    if (shape.size() == 1) {
      return within_bounds(builder_.cast(mask, ElementType::kInt64));
    }
    if (shape.size() != 2 && shape.size() != 3) {
      refuse("a mask of shape {} is not implemented", shape);
    }
    Value* visible = builder_.add("Greater", {mask, builder_.scalar(0, mask)});
    return shape.size() == 2 ? steps_.unsqueeze(visible, {1, 2}) : steps_.unsqueeze(visible, {1});
  }

  /// `bounds` holds where each sequence of the batch ends, and perhaps then where each starts.
  Value* within_bounds(Value* bounds) {
    Value* keys = steps_.positions(steps_.rows(call_.key));
    const Dim count = known_shape(bounds)[0];
    const std::optional<Dims>& query = call_.query.value->type.shape;
    const Dim sequences = query ? (*query)[0] : Dim::unknown();
    if (count == sequences) {
      return builder_.add("Less", {keys, steps_.unsqueeze(bounds, {1, 2, 3})});
    }
    if (!compatible(count, sequences) && !compatible(count, 2 * sequences)) {
      refuse("a mask of {} bounds for a batch of {} is not implemented", count, sequences);
    }
    // A table of one row or two, which fails for any other length. Missing starts are zeros.
    Value* one = builder_.integers({1});
    Value* two = builder_.integers({2});
    Value* batch = steps_.size(call_.query.value, 0);
    Value* rows = builder_.add("Div", {steps_.size(bounds, 0), builder_.add("Max", {batch, one})});
    rows = builder_.add("Max", {builder_.add("Min", {rows, two}), one});
    Value* table =
        builder_.add("Reshape", {bounds, steps_.join({rows, batch})}, {{"allowzero", int64_t{1}}});
    table = builder_.add("Pad", {table, builder_.integers({0, 0, 1, 0})});
    const auto row = [&](int64_t index) {
      return steps_.unsqueeze(builder_.add("Gather", {table, builder_.integer(index)}), {1, 2, 3});
    };
    Value* before_end = builder_.add("Less", {keys, row(0)});
    return builder_.add("And", {before_end, builder_.add("GreaterOrEqual", {keys, row(1)})});
  }

  Builder& builder_;
  AttentionSteps steps_;
  const Node& node_;
  int64_t heads_;
  AttentionCall call_;
};

template <Values (EncoderAttention::*kLower)()>
Values lower_encoder_attention(Builder& builder, const Node& node) {
  EncoderAttention attention(builder, node);
  return (attention.*kLower)();
}

Attributes epsilon_of(const Node& node) {
  return {{"epsilon", node.attributes.real("epsilon", kDefaultEpsilon)}};
}

/// The bias comes first, so that it can join the product that made the input.
Value* skip_sum(Builder& builder, const Node& node, Value* bias) {
  return builder.add("Add", {plus(builder, node.input(0), bias), node.input(1)});
}

Values lower_skip_norm(Builder& builder, const Node& node) {
  Value* sum = skip_sum(builder, node, node.input(4));
  const size_t outputs = is_used(node.output(1)) || is_used(node.output(2)) ? 3 : 1;
  Values results = builder.add("LayerNormalization", {sum, node.input(2), node.input(3)},
                               epsilon_of(node), outputs);
  results.resize(3);
  results.push_back(sum);
  return results;
}

Values lower_skip_simplified_norm(Builder& builder, const Node& node) {
  Value* sum = skip_sum(builder, node, node.input(3));
  Value* y = builder.add("RMSNormalization", {sum, node.input(2)}, epsilon_of(node));
  return {y, nullptr, nullptr, sum};
}

/// How many ones each row of the mask has, or zeros if there is no mask.
Value* count_tokens(Builder& builder, Value* ids, Value* mask) {
  if (mask == nullptr) {
    return builder.add("ConstantOfShape", {AttentionSteps(builder).size(ids, 0)},
                       {{"value", Tensor::scalar<int32_t>(0).reshaped({1})}});
  }
  Value* is_token = builder.add("Equal", {mask, builder.scalar(1, mask)});
  return builder.add("ReduceSum",
                     {builder.cast(is_token, ElementType::kInt32), builder.integers({1})},
                     {{"keepdims", int64_t{0}}});
}

/// In the quantised form, inputs `kWords` to `kBias` are 8-bit, and after the mask come their five
/// scales and their five zero points.
template <bool kQuantized>
Values lower_embed_norm(Builder& builder, const Node& node) {
  enum { kIds, kSegments, kWords, kPositions, kSegmentTable, kScale, kBias, kMask, kPositionIds };
  node.attributes.ignore({"mask_index_type"});
  require(node.input(kWords) && node.input(kPositions) && node.input(kScale),
          "it needs word and position embeddings, and gamma");
  require((node.input(kSegments) == nullptr) == (node.input(kSegmentTable) == nullptr),
          "segment ids and segment embeddings must be given together");
  const auto as_float = [&](Value* x, size_t source) {
    if (!kQuantized || x == nullptr) {
      return x;
    }
    const size_t scale = kMask + 1 + source - kWords;
    return builder.add("DequantizeLinear", {x, node.input(scale), node.input(scale + 5)});
  };
  const auto look_up = [&](size_t table, Value* ids) {
    return as_float(ids ? builder.add("Gather", {node.input(table), ids}) : nullptr, table);
  };
  Value* ids = node.input(kIds);
  Value* positions = kQuantized ? nullptr : node.input(kPositionIds);
  if (positions == nullptr) {
    AttentionSteps steps(builder);
    positions = steps.positions(steps.size(ids, 1));
  }
  Value* sum = look_up(kWords, ids);
  sum = plus(builder, sum, look_up(kPositions, positions));
  sum = plus(builder, sum, look_up(kSegmentTable, node.input(kSegments)));
  const Values operands = {sum, as_float(node.input(kScale), kScale),
                           as_float(node.input(kBias), kBias)};
  return {builder.add("LayerNormalization", operands, epsilon_of(node)),
          is_used(node.output(1)) ? count_tokens(builder, ids, node.input(kMask)) : nullptr, sum};
}

}  // namespace

OperatorTable optimized_encoder_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "com.microsoft.Attention",
       .lower = lower_encoder_attention<&EncoderAttention::lower_packed>,
       .inputs = {2, 6},
       .most_outputs = 2},
      {.name = "com.microsoft.QAttention",
       .lower = lower_encoder_attention<&EncoderAttention::lower_quantized>,
       .inputs = {5, 9},
       .most_outputs = 2,
       .elements = kBytes},
      {.name = "com.microsoft.MultiHeadAttention",
       .lower = lower_encoder_attention<&EncoderAttention::lower_multi_head>,
       .inputs = {1, 8},
       .most_outputs = 4},
      {.name = "com.microsoft.SkipLayerNormalization",
       .lower = lower_skip_norm,
       .inputs = {3, 5},
       .most_outputs = 4},
      {.name = "com.microsoft.SkipSimplifiedLayerNormalization",
       .lower = lower_skip_simplified_norm,
       .inputs = {3, 4},
       .most_outputs = 4},
      {.name = "com.microsoft.EmbedLayerNormalization",
       .lower = lower_embed_norm<false>,
       .inputs = {1, 9},
       .most_outputs = 3,
       .elements = kIndices},
      {.name = "com.microsoft.QEmbedLayerNormalization",
       .lower = lower_embed_norm<true>,
       .inputs = {1, 18},
       .most_outputs = 2,
       .elements = kIndices},
  });
  return kTable;
}

}  // namespace ferrule
