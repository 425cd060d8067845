#include "ops/attention/attention.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "ops/linear/product.h"
#include "ops/operator.h"

namespace ferrule {

AttentionSettings::AttentionSettings(const Attributes& attributes)
    : scale(attributes.real("scale", 1)),
      grouped(attributes.flag("grouped")),
      causal(attributes.choice<Causal>("causal", {"none", "start", "end", "length"})),
      window(attributes.integer("window", 0)),
      softcap(attributes.real("softcap", 0)),
      zero_masked_rows(attributes.flag("zero_masked_rows")),
      zero_nan_rows(attributes.flag("zero_nan_rows")),
      mask_replaces(attributes.flag("mask_replaces")),
      query_rows_first(attributes.flag("query_rows_first")),
      key_rows_first(attributes.flag("key_rows_first")),
      value_rows_first(attributes.flag("value_rows_first")),
      output_rows_first(attributes.flag("output_rows_first")) {
  require(window == 0 || (window > 0 && causal != Causal::kNone),
          "a window must be positive and causal, but is {}", window);
}

HeadAxes::HeadAxes(const Shape& shape, bool rows_first)
    : sizes(4 - shape.size(), 1), strides(broadcast_strides(shape, 4)) {
  sizes.append(shape);
  if (rows_first) {
    std::swap(sizes[1], sizes[2]);
    std::swap(strides[1], strides[2]);
  }
}

namespace {

using In = AttentionInput;

Dims heads_first(Dims shape, bool rows_first) {
  if (rows_first) {
    std::swap(shape[1], shape[2]);
  }
  return shape;
}

/// One run of the portable kernel, which works a query at a time.
template <typename T>
class Rows {
 public:
  Rows(const AttentionSettings& settings, const RunContext& node)
      : settings_(settings),
        node_(node),
        query_(node.input(In::kQuery).shape(), settings.query_rows_first),
        key_(node.input(In::kKey).shape(), settings.key_rows_first),
        value_(node.input(In::kValue).shape(), settings.value_rows_first),
        mask_(node.has_input(In::kMask) ? node.input(In::kMask).shape() : Shape(), false),
        output_(node.output(0).shape(), settings.output_rows_first) {}

  void run() const {
    const int64_t heads = output_.sizes[1];
    const int64_t queries = output_.sizes[2];
    const int64_t cost = key_.sizes[2] * (key_.sizes[3] + value_.sizes[3]);
    node_.team().for_range(
        output_.sizes[0] * heads * queries, cost, [&](int64_t begin, int64_t end) {
          std::vector<T> weights;
          for (int64_t row = begin; row < end; ++row) {
            const Place at{row / queries / heads, row / queries % heads, row % queries};
            const IndexRange keys = visible_keys(at);
            score(at, keys, weights);
            mix(at, keys, weights);
          }
        });
  }

 private:
  struct Place {
    int64_t batch;
    int64_t head;
    int64_t query;
  };

  const T* key_row(size_t input, const HeadAxes& axes, const Place& at, int64_t row) const {
    const int64_t head = at.head / (output_.sizes[1] / axes.sizes[1]);
    return node_.input(input).template data<T>() + axes.offset(at.batch, head, row);
  }

  IndexRange visible_keys(const Place& at) const {
    const int64_t keys = value_.sizes[2];
    int64_t length = keys;
    if (node_.has_input(In::kKeyLengths)) {
      const int64_t* lengths = node_.input(In::kKeyLengths).template data<int64_t>();
      length = std::clamp<int64_t>(lengths[at.batch], 0, keys);
    }
    if (settings_.causal == AttentionSettings::Causal::kNone) {
      return {0, length};
    }
    const int64_t after = at.query + settings_.causal_offset(output_.sizes[2], keys, length) + 1;
    const bool slides = settings_.window > 0 && after > settings_.window;
    return {slides ? std::min(after - settings_.window, length) : 0,
            std::clamp<int64_t>(after, 0, length)};
  }

  void score(const Place& at, IndexRange keys, std::vector<T>& scores) const {
    scores.resize(keys.size());
    const T* query =
        node_.input(In::kQuery).template data<T>() + query_.offset(at.batch, at.head, at.query);
    const T* mask = node_.has_input(In::kMask) ? node_.input(In::kMask).template data<T>() +
                                                     mask_.offset(at.batch, at.head, at.query)
                                               : nullptr;
    for (int64_t index = keys.begin; index < keys.end; ++index) {
      const T* key = key_row(In::kKey, key_, at, index);
      T sum = 0;
      for (int64_t column = 0; column < key_.sizes[3]; ++column) {
        sum += query[column] * key[column];
      }
      sum *= settings_.scale;
      if (settings_.softcap > 0) {
        sum = settings_.softcap * std::tanh(sum / settings_.softcap);
      }
      const T added = mask != nullptr ? mask[index * mask_.strides[3]] : 0;
      const bool replaced = settings_.mask_replaces && added <= kAbsorbsAnyScore;
      scores[index - keys.begin] = replaced ? added : sum + added;
    }
  }

  void mix(const Place& at, IndexRange keys, std::vector<T>& scores) const {
    constexpr T kMasked = -std::numeric_limits<T>::infinity();
    const int64_t size = output_.sizes[3];
    T* output = node_.output(0).template data<T>() + output_.offset(at.batch, at.head, at.query);
    std::fill_n(output, size, 0);
    const bool all_masked = std::ranges::all_of(scores, [](T score) { return score == kMasked; });
    if (scores.empty() || (all_masked && settings_.zero_masked_rows)) {
      return;
    }
    const T largest = std::ranges::max(scores);
    double total = 0;
    for (T& score : scores) {
      score = std::exp(score - largest);
      total += score;
    }
    if (std::isnan(total) && settings_.zero_nan_rows) {
      return;
    }
    for (int64_t index = 0; index < std::ssize(scores); ++index) {
      const T* value = key_row(In::kValue, value_, at, keys.begin + index);
      const auto weight = static_cast<T>(scores[index] / total);
      for (int64_t column = 0; column < size; ++column) {
        output[column] += weight * value[column];
      }
    }
  }

  const AttentionSettings& settings_;
  const RunContext& node_;
  HeadAxes query_;
  HeadAxes key_;
  HeadAxes value_;
  HeadAxes mask_;
  HeadAxes output_;
};

class Attention final : public Operator {
 public:
  explicit Attention(const Attributes& attributes) : settings_(attributes) {}

  void infer(InferContext& node) const override {
    node.require_same_element(In::kQuery, In::kMask + 1);
    node.require_element(In::kKeyLengths, {ElementType::kInt64});
    const Dims query = heads_first(node.shape(In::kQuery, 4), settings_.query_rows_first);
    const Dims key = heads_first(node.shape(In::kKey, 4), settings_.key_rows_first);
    const Dims value = heads_first(node.shape(In::kValue, 4), settings_.value_rows_first);
    require(compatible(query[3], key[3]), "queries of shape {} do not fit keys of shape {}", query,
            key);

    const Dims shared = broadcast(std::span(key).first(2), std::span(value).first(2));
    Dims scores = broadcast(Dims{query[0], query[1], query[2], 1},
                            Dims{shared[0], settings_.grouped ? 1 : shared[1], 1, key[2]});
    if (node.has_input(In::kMask)) {
      scores = broadcast(scores, node.shape(In::kMask));
    }
    require(scores.size() == 4 && compatible(scores[3], value[2]),
            "scores of shape {} do not fit values of shape {}", scores, value);
    if (scores[1].is_known() && shared[1].is_known() && scores[1] != 0) {
      require(shared[1] != 0 && scores[1].value() % shared[1].value() == 0,
              "{} heads cannot share {} key heads", scores[1], shared[1]);
    }
    if (node.has_input(In::kKeyLengths)) {
      require(compatible(node.shape(In::kKeyLengths, 1)[0], scores[0]),
              "there are {} key lengths for a batch of {}", node.shape(In::kKeyLengths)[0],
              scores[0]);
    }
    scores[3] = value[3];
    node.output(0).shape = heads_first(scores, settings_.output_rows_first);
  }

  void run(RunContext& node) const override {
    dispatch<kFloats>(node.input(0).element(),
                      [&]<typename T>() { Rows<T>(settings_, node).run(); });
  }

  double flops(const InferContext& node) const override {
    const Dims key = heads_first(node.shape(In::kKey), settings_.key_rows_first);
    const Dim rows = product(std::span(node.shape(In::kQuery)).first(3));
    return 2.0 *
           static_cast<double>((rows * key[2] * (key[3] + node.shape(In::kValue)[3])).value());
  }

 private:
  AttentionSettings settings_;
};

}  // namespace

OperatorTable fused_attention_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "ferrule.Attention", .create = make<Attention>, .inputs = {3, 5}},
  });
  return kTable;
}

}  // namespace ferrule
