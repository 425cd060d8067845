// Layers that mix tokens through a state of fixed size, which the caller carries between runs.

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "base/cancellation.h"
#include "ops/attention/lowering.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

void require_shape(const InferContext& node, size_t index, std::string_view name,
                   const Dims& shape) {
  if (node.has_input(index)) {
    require(compatible(node.shape(index), shape), "{} should have shape {}, but has {}", name,
            shape, node.shape(index));
  }
}

/// Starts from a part of an input, or from zeros if that is left out.
void load_state(const RunContext& node, size_t input, int64_t part, std::span<float> state) {
  if (node.has_input(input)) {
    std::copy_n(node.input(input).data<float>() + part * state.size(), state.size(), state.data());
  } else {
    std::ranges::fill(state, 0);
  }
}

void store_state(const RunContext& node, size_t output, int64_t part,
                 std::span<const float> state) {
  if (node.has_output(output)) {
    std::ranges::copy(state, node.output(output).data<float>() + part * state.size());
  }
}

void add_scaled(float* sums, float factor, const float* terms, int64_t count) {
  for (int64_t index = 0; index < count; ++index) {
    sums[index] += factor * terms[index];
  }
}

class LinearAttention final : public Operator {
 public:
  explicit LinearAttention(const Attributes& attributes)
      : query_heads_(head_count(attributes, "q_num_heads")),
        key_heads_(head_count(attributes, "kv_num_heads")),
        state_heads_(key_heads_),
        scale_(attributes.real("scale", 0)) {
    enum class Rule { kGatedDelta, kLinear, kGated, kDelta };
    const auto rule =
        attributes.choice<Rule>("update_rule", {"gated_delta", "linear", "gated", "delta"});
    decays_ = rule == Rule::kGated || rule == Rule::kGatedDelta;
    corrects_ = rule == Rule::kDelta || rule == Rule::kGatedDelta;
    attributes.ignore({"chunk_size"});
    if (attributes.integer("v_num_heads", 0) != 0) {
      require(query_heads_ == key_heads_, "v_num_heads needs as many query heads as key heads");
      state_heads_ = head_count(attributes, "v_num_heads");
    }
    output_heads_ = std::max(query_heads_, state_heads_);
    require(query_heads_ % key_heads_ == 0 && state_heads_ % key_heads_ == 0,
            "{} query heads and {} value heads cannot share {} key heads", query_heads_,
            state_heads_, key_heads_);
  }

  void infer(InferContext& node) const override {
    const ElementType element = node.input(kQuery).element;
    node.output(1).element = node.output(2).element =
        node.has_input(kPast) ? node.input(kPast).element : element;
    for (const size_t index : {kKey, kValue, kDecay, kRate}) {
      node.require_element(index, {element});
    }
    node.require_element(kPast,
                         {ElementType::kFloat32, ElementType::kFloat16, ElementType::kBfloat16});
    require(node.has_input(kDecay) == decays_ && node.has_input(kRate) == corrects_,
            "decay goes with the gated update rules, and beta with the delta rules");

    const Dims& query = node.shape(kQuery, 3);
    const auto tokens = [&](const Dim& width) { return Dims{query[0], query[1], width}; };
    const Dim key_size = floor_div(query[2], query_heads_);
    const Dim value_size = floor_div(node.shape(kValue, 3)[2], state_heads_);
    const Dims state = {query[0], state_heads_, key_size, value_size};
    node.output(0).shape = tokens(output_heads_ * value_size);
    node.output(1).shape = state;
    node.output(2).shape = Dims{query[0], query[1], state_heads_, key_size, value_size};
    require(key_size != 0 && value_size != 0, "the heads cannot be empty");
    require_shape(node, kQuery, "query", tokens(query_heads_ * key_size));
    require_shape(node, kKey, "key", tokens(key_heads_ * key_size));
    require_shape(node, kValue, "value", tokens(state_heads_ * value_size));
    require_shape(node, kPast, "past_state", state);
    const auto per_head_or = [&](size_t index, const Dim& other) {
      const bool per_head =
          !node.has_input(index) || compatible(node.shape(index, 3)[2], state_heads_);
      return tokens(per_head ? state_heads_ : other);
    };
    require_shape(node, kDecay, "decay", per_head_or(kDecay, state_heads_ * key_size));
    require_shape(node, kRate, "beta", per_head_or(kRate, 1));
  }

  void run(RunContext& node) const override {
    const Shape& query = node.input(kQuery).shape();
    const int64_t key_size = query[2] / query_heads_;
    const int64_t value_size = node.input(kValue).shape()[2] / state_heads_;
    const int64_t area = element_count(Shape{key_size, value_size});
    const int64_t cost = query[1] * std::min<int64_t>(area, INT32_MAX);
    node.team().for_range(query[0] * state_heads_, cost, [&](int64_t begin, int64_t end) {
      Head head = {0, key_size, value_size, std::vector<float>(area),
                   std::vector<float>(value_size)};
      for (int64_t part = begin; part < end; ++part) {
        head.index = part % state_heads_;
        load_state(node, kPast, part, head.state);
        const int64_t first = part / state_heads_ * query[1];
        for (int64_t token = first; token < first + query[1]; ++token) {
          check_cancelled();
          write(node, token, head);
          read(node, token, head);
          store_state(node, 2, token * state_heads_ + head.index, head.state);
        }
        store_state(node, 1, part, head.state);
      }
    });
  }

 private:
  enum Input { kQuery, kKey, kValue, kPast, kDecay, kRate };

  struct Head {
    int64_t index;
    int64_t key_size;
    int64_t value_size;
    std::vector<float> state;  // [key_size, value_size]
    std::vector<float> update;

    float* row(int64_t key) { return state.data() + key * value_size; }

    /// `result` = `key` * state
    void recall(const float* key, float* result) {
      std::fill_n(result, value_size, 0);
      for (int64_t element = 0; element < key_size; ++element) {
        add_scaled(result, key[element], row(element), value_size);
      }
    }
  };

  static const float* features(const RunContext& node, Input input, int64_t token) {
    return node.input(input).data<float>() + token * node.input(input).shape()[2];
  }

  void write(const RunContext& node, int64_t token, Head& head) const {
    const float* key =
        features(node, kKey, token) + head.index * key_heads_ / state_heads_ * head.key_size;
    const float* value = features(node, kValue, token) + head.index * head.value_size;
    if (decays_) {
      const bool per_head = node.input(kDecay).shape()[2] == state_heads_;
      const float* decay = features(node, kDecay, token);
      for (int64_t row = 0; row < head.key_size; ++row) {
        const float kept =
            std::exp(decay[per_head ? head.index : head.index * head.key_size + row]);
        std::transform(head.row(row), head.row(row + 1), head.row(row),
                       [kept](float element) { return kept * element; });
      }
    }
    if (corrects_) {
      const bool per_head = node.input(kRate).shape()[2] == state_heads_;
      const float rate = features(node, kRate, token)[per_head ? head.index : 0];
      head.recall(key, head.update.data());
      for (int64_t column = 0; column < head.value_size; ++column) {
        head.update[column] = rate * (value[column] - head.update[column]);
      }
      value = head.update.data();
    }
    for (int64_t row = 0; row < head.key_size; ++row) {
      add_scaled(head.row(row), key[row], value, head.value_size);
    }
  }

  void read(const RunContext& node, int64_t token, Head& head) const {
    const float scale = scale_ != 0 ? scale_ : 1 / std::sqrt(static_cast<float>(head.key_size));
    const int64_t group = node.has_output(0) ? output_heads_ / state_heads_ : 0;
    for (int64_t reader = head.index * group; reader < (head.index + 1) * group; ++reader) {
      const int64_t query = reader * query_heads_ / output_heads_;
      float* out =
          node.output(0).data<float>() + (token * output_heads_ + reader) * head.value_size;
      head.recall(features(node, kQuery, token) + query * head.key_size, out);
      std::transform(out, out + head.value_size, out, [scale](float sum) { return scale * sum; });
    }
  }

  int64_t query_heads_;
  int64_t key_heads_;
  int64_t state_heads_;
  int64_t output_heads_ = 0;
  float scale_;
  bool decays_ = false;
  bool corrects_ = false;
};

/// A depthwise convolution over the earlier samples and the new ones.
class CausalConvWithState final : public Operator {
 public:
  explicit CausalConvWithState(const Attributes& attributes)
      : dilation_(attributes.integer("dilation", 1)) {
    require(dilation_ >= 1, "dilation should be positive, but is {}", dilation_);
  }

  void infer(InferContext& node) const override {
    node.require_same_element(kX, kPast + 1);
    const Dims& x = node.shape(kX, 3);
    node.output(0).shape = x;
    const Dim taps = node.shape(kWeights, 3)[2];
    const Dims state = {x[0], x[1], (taps - 1) * dilation_};
    require(taps != 0, "the kernel cannot be empty");
    require(!taps.is_known() || state[2].is_known(), "a dilation of {} is too large", dilation_);
    node.output(1).shape = state;
    require_shape(node, kWeights, "weight", {x[1], 1, taps});
    require_shape(node, kBias, "bias", {x[1]});
    require_shape(node, kPast, "past_state", state);
  }

  void run(RunContext& node) const override {
    const Shape& x = node.input(kX).shape();
    const int64_t length = x[2];
    const int64_t taps = node.input(kWeights).shape()[2];
    const int64_t history = element_count(Shape{taps - 1, dilation_});
    node.team().for_range(x[0] * x[1], (length + 1) * taps, [&](int64_t begin, int64_t end) {
      const Tensor memory(ElementType::kFloat32, {history + length});
      const std::span<float> samples = memory.elements<float>();
      for (int64_t row = begin; row < end; ++row) {
        load_state(node, kPast, row, samples.first(history));
        load_state(node, kX, row, samples.last(length));
        store_state(node, 1, row, samples.last(history));
        if (!node.has_output(0)) {
          continue;
        }
        const int64_t channel = row % x[1];
        const float* weights = node.input(kWeights).data<float>() + channel * taps;
        float* y = node.output(0).data<float>() + row * length;
        std::fill_n(y, length,
                    node.has_input(kBias) ? node.input(kBias).data<float>()[channel] : 0);
        for (int64_t tap = 0; tap < taps; ++tap) {
          add_scaled(y, weights[tap], samples.data() + tap * dilation_, length);
        }
      }
    });
  }

 private:
  enum Input { kX, kWeights, kBias, kPast };

  int64_t dilation_;
};

/// Leaves the kernel no activation.
Values lower_activation(Builder& builder, const Node& node) {
  if (node.attributes.choice<int>("activation", {"none", "silu", "swish"}) == 0) {
    return {};
  }
  Attributes attributes = node.attributes.passed_on();
  attributes.erase("activation");
  const Values results = builder.add(node.op, node.inputs(), attributes, 2);
  return {builder.add("Swish", {results[0]}), results[1]};
}

}  // namespace

OperatorTable stateful_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "LinearAttention",
       .create = make<LinearAttention>,
       .inputs = {3, 6},
       .most_outputs = 3,
       .elements = kFloat32Only},
      {.name = "CausalConvWithState",
       .create = make<CausalConvWithState>,
       .lower = lower_activation,
       .inputs = {2, 4},
       .most_outputs = 2,
       .elements = kFloat32Only},
  });
  return kTable;
}

}  // namespace ferrule
