// The attention and the rotary embedding of ONNX Runtime's decoders. They become the standard's
// RotaryEmbedding, and attention over a cache.

#include <array>
#include <optional>
#include <utility>

#include "ops/attention/cache.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

/// The size of an axis, if it is known at load.
std::optional<int64_t> fixed_size(const Value* x, int64_t axis) {
  const std::optional<Dims>& shape = x->type.shape;
  if (!shape) {
    return std::nullopt;
  }
  const Dim& size = (*shape)[resolve_axis(axis, shape->size())];
  return size.is_known() ? std::optional(size.value()) : std::nullopt;
}

class GroupQueryAttention {
 public:
  GroupQueryAttention(Builder& builder, const Node& node)
      : builder_(builder),
        steps_(builder),
        node_(node),
        attributes_(node.attributes),
        heads_(head_count(attributes_, "num_heads")),
        key_heads_(head_count(attributes_, "kv_num_heads")) {}

  Values lower() {
    refuse_the_rest();
    require(heads_ % key_heads_ == 0, "{} heads cannot share {} key heads", heads_, key_heads_);
    Value* total_length = builder_.cast(flat(required(kTotalLength)), ElementType::kInt64);
    auto [query, key, value] = operands();
    Value* width = steps_.size(query, 1);
    Value* starts = row_starts(width);
    query = normalized(query, heads_, node_.input(kQueryNorm), "q_norm_epsilon");
    key = normalized(key, key_heads_, node_.input(kKeyNorm), "k_norm_epsilon");
    attributes_.ignore({"rotary_interleaved"});
    if (attributes_.flag("do_rotary")) {
      Value* given = node_.input(kPositions);
      Value* positions = given != nullptr ? given : chunk_positions(builder_, starts, width);
      query = turned(query, heads_, positions);
      key = turned(key, key_heads_, positions);
    }

    const float scale = attributes_.real("scale", 0);
    const int64_t window = attributes_.integer("local_window_size", -1);
    require(window == -1 || window > 0, "local_window_size cannot be {}", window);
    AttentionCall call = {.query = steps_.split_heads(query, heads_),
                          .key = steps_.split_heads(key, key_heads_),
                          .value = steps_.split_heads(value, key_heads_),
                          .scale = scale != 0 ? std::optional(scale) : std::nullopt,
                          .window = window > 0 ? window : 0,
                          .softcap = attributes_.real("softcap", 0)};
    KeyValueCache cache = {with_room(node_.input(kPastKey), call.key, total_length),
                           with_room(node_.input(kPastValue), call.value, total_length)};
    if (Value* bias = node_.input(kBias)) {
      steps_.add_bias(call, steps_.lengthened(bias, -1, steps_.size(cache.keys, 2)));
    }
    Value* y = steps_.merge_heads(attend_in_cache(builder_, std::move(call), cache, starts));
    return {y, cache.keys, cache.values, nullptr};
  }

 private:
  enum Position {
    kQueries,
    kKeys,
    kValues,
    kPastKey,
    kPastValue,
    kLastPositions,
    kTotalLength,
    kCosineTable,
    kSineTable,
    kPositions,
    kBias,
    kHeadSink,
    kKeyScale,
    kValueScale,
    kQueryNorm,
    kKeyNorm,
  };

  void refuse_the_rest() const {
    if (node_.input(kHeadSink) != nullptr || attributes_.integer("smooth_softmax", 0) > 0) {
      refuse("head_sink and smooth_softmax are not implemented");
    }
    attributes_.ignore({"kv_cache_bit_width", "qk_output"});
    if (node_.input(kKeyScale) != nullptr || node_.input(kValueScale) != nullptr ||
        attributes_.string("k_quant_type", "NONE") != "NONE" ||
        attributes_.string("v_quant_type", "NONE") != "NONE") {
      refuse("a quantised cache is not implemented");
    }
    if (attributes_.flag("sliding_window_cache")) {
      refuse("sliding_window_cache is not implemented");
    }
    if (!attributes_.flag("causal", true)) {
      refuse("attention that is not causal is not implemented");
    }
    if (is_used(node_.output(3))) {
      refuse("the output of the scores is not implemented");
    }
  }

  Value* required(Position input) const {
    require(node_.input(input) != nullptr, "input {} is missing", static_cast<int>(input));
    return node_.input(input);
  }

  Value* flat(Value* x) { return builder_.add("Reshape", {x, builder_.integers({-1})}); }

  /// Queries, keys and values as [batch, rows, heads * size].
  std::array<Value*, 3> operands() {
    Value* query = node_.input(kQueries);
    if (node_.input(kKeys) != nullptr || node_.input(kValues) != nullptr) {
      return {query, required(kKeys), required(kValues)};
    }
    const int64_t all = heads_ + 2 * key_heads_;
    if (const std::optional<int64_t> width = fixed_size(query, 2)) {
      require(*width % all == 0, "a packed width of {} does not divide into {} heads", *width, all);
    }
    Value* size = builder_.add("Div", {steps_.size(query, 2), builder_.integers({all})});
    Value* widths =
        builder_.add("Mul", {size, builder_.integers({heads_, key_heads_, key_heads_})});
    const Values parts = builder_.add("Split", {query, widths}, {{"axis", int64_t{2}}}, 3);
    return {parts[0], parts[1], parts[2]};
  }

  /// A row of a first prompt may be shorter than the chunk, and then starts at 0 too.
  Value* row_starts(Value* width) {
    Value* last = builder_.cast(flat(required(kLastPositions)), ElementType::kInt64);
    Value* ahead = builder_.add("Sub", {width, builder_.integers({1})});
    return builder_.add("Max", {builder_.add("Sub", {last, ahead}), builder_.integers({0})});
  }

  Value* normalized(Value* x, int64_t heads, Value* weight, std::string_view own_epsilon) {
    const float epsilon = attributes_.real(own_epsilon, attributes_.real("qk_norm_epsilon", 1e-6F));
    if (weight == nullptr) {
      return x;
    }
    Value* each = steps_.split_heads(x, heads).value;
    return steps_.merge_heads(
        {builder_.add("RMSNormalization", {each, weight}, {{"epsilon", epsilon}}), true});
  }

  Value* turned(Value* x, int64_t heads, Value* positions) {
    const int64_t pairs = fixed_size(required(kCosineTable), -1).value_or(0);
    return builder_.add("RotaryEmbedding",
                        {x, required(kCosineTable), required(kSineTable), positions},
                        {{"num_heads", heads},
                         {"rotary_embedding_dim", 2 * pairs},
                         {"interleaved", attributes_.integer("rotary_interleaved", 0)}});
  }

  /// The past, which may be left out, as a cache with room for `length` positions.
  Value* with_room(Value* past, Heads added, Value* length) {
    if (past == nullptr) {
      Value* zero = builder_.integers({0});
      past = builder_.add("Slice", {steps_.heads_first(added), zero, zero, builder_.integers({2})});
    }
    return steps_.lengthened(past, 2, length);
  }

  Builder& builder_;
  AttentionSteps steps_;
  const Node& node_;
  const Attributes& attributes_;
  int64_t heads_;
  int64_t key_heads_;
};

Values lower_group_query_attention(Builder& builder, const Node& node) {
  return GroupQueryAttention(builder, node).lower();
}

Values lower_vendor_rotary(Builder& builder, const Node& node) {
  const Attributes& given = node.attributes;
  if (given.flag("is_packed_batching") || given.real("scale", 1) != 1) {
    refuse("is_packed_batching and scale are not implemented");
  }
  AttentionSteps steps(builder);
  Value* x = node.input(0);
  Value* positions = node.input(1);
  if (known_shape(positions).size() < 2) {  // That of the first token.
    Value* start = builder.add("Reshape", {positions, builder.integers({1})});
    positions = chunk_positions(builder, start, steps.size(x, -2));
  }
  const int64_t heads = given.integer("num_heads", 0);
  const Attributes attributes = {{"num_heads", heads},
                                 {"rotary_embedding_dim", given.integer("rotary_embedding_dim", 0)},
                                 {"interleaved", given.integer("interleaved", 0)}};
  const auto turn = [&](Value* input, Attributes settings) {
    return builder.add("RotaryEmbedding", {input, node.input(2), node.input(3), positions},
                       std::move(settings));
  };
  if (heads > 0 || known_shape(x).size() != 3) {
    return {turn(x, attributes)};
  }
  // The tables give the size of a head.
  Value* size = builder.add("Mul", {steps.size(node.input(2), -1), builder.integers({2})});
  Value* count = builder.add("Div", {steps.size(x, 2), size});
  Value* split = builder.add("Reshape", {x, steps.join({builder.integers({0, 0}), count, size})});
  return {steps.merge_heads({turn(steps.heads_first({split, true}), attributes)})};
}

}  // namespace

OperatorTable group_query_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "com.microsoft.GroupQueryAttention",
       .lower = lower_group_query_attention,
       .inputs = {1, 16},
       .most_outputs = 4},
      {.name = "com.microsoft.RotaryEmbedding", .lower = lower_vendor_rotary, .inputs = {4, 4}},
  });
  return kTable;
}

}  // namespace ferrule
