// Normalisation with a scale and a bias for each channel.

#include <array>

#include "ops/builder.h"
#include "ops/nn/image.h"
#include "ops/nn/statistics.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

/// An element of a parameter, which may be float32 or float64 whatever the input is.
double parameter(const Tensor& tensor, int64_t index) {
  return tensor.element() == ElementType::kFloat32 ? tensor.data<float>()[index]
                                                   : tensor.data<double>()[index];
}

void set_parameter(const Tensor& tensor, int64_t index, double value) {
  dispatch<kFloats>(tensor.element(),
                    [&]<typename T>() { tensor.data<T>()[index] = static_cast<T>(value); });
}

/// Input 0 is the data, and inputs 1 and 2 are the scale and the bias.
class ChannelNormalization : public Operator {
 protected:
  explicit ChannelNormalization(const Attributes& attributes)
      : epsilon_(attributes.real("epsilon", 1e-5F)) {}

  static void check_parameters(const InferContext& node, const Dim& channels) {
    for (size_t index = 1; index < node.input_count(); ++index) {
      node.require_element(index, kFloats);
      require_per_channel(node, index, channels);
    }
  }

  /// Writes `length` results of one channel, from `start`.
  template <typename T>
  void normalize(const RunContext& node, int64_t channel, const Moments& moments, int64_t start,
                 int64_t length) const {
    const double factor = parameter(node.input(1), channel) * moments.inverse_deviation(epsilon_);
    // What rounding takes from the mean is put back through the bias.
    const auto mean = static_cast<T>(moments.mean);
    const auto scale = static_cast<T>(factor);
    const auto bias =
        static_cast<T>(parameter(node.input(2), channel) + (mean - moments.mean) * factor);
    const T* x = node.input(0).data<T>() + start;
    T* y = node.output(0).data<T>() + start;
    in_pieces(length, [=](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) {
        y[index] = (x[index] - mean) * scale + bias;
      }
    });
  }

 private:
  float epsilon_;
};

class BatchNormalization final : public ChannelNormalization {
 public:
  explicit BatchNormalization(const Attributes& attributes)
      : ChannelNormalization(attributes),
        momentum_(attributes.real("momentum", 0.9F)),
        training_(attributes.flag("training_mode")) {}

  void infer(InferContext& node) const override {
    require(training_ || (!node.has_output(1) && !node.has_output(2)),
            "the running mean and variance are outputs only in training mode");
    node.output(1) = node.input(3);
    node.output(2) = node.input(4);
    const Dims& shape = node.shape(0);
    require(!shape.empty(), "the input should have a batch axis, but is a scalar");
    node.output(0).shape = shape;
    check_parameters(node, shape.size() > 1 ? shape[1] : 1);
  }

  void run(RunContext& node) const override {
    const Tensor& x = node.input(0);
    const AxisSplit split = x.rank() > 1 ? split_at(x.shape(), 1) : AxisSplit{1, 1, x.size()};
    const int64_t images = x.size() > 0 ? split.outer : 0;
    const int64_t image_size = split.length * split.inner;
    dispatch<kFloats>(x.element(), [&]<typename T>() {
      node.team().for_range(split.length, images * split.inner, [&](int64_t begin, int64_t end) {
        for (int64_t channel = begin; channel < end; ++channel) {
          const int64_t start = channel * split.inner;
          Moments moments = {parameter(node.input(3), channel), parameter(node.input(4), channel)};
          if (training_) {
            moments = moments_of(x.data<T>() + start, split.inner, images, image_size);
            update(node, 1, channel, moments.mean);
            update(node, 2, channel, moments.variance);
          }
          for (int64_t image = 0; image < images; ++image) {
            normalize<T>(node, channel, moments, image * image_size + start, split.inner);
          }
        }
      });
    });
  }

 private:
  /// Moves a running statistic towards that of this batch.
  void update(const RunContext& node, size_t output, int64_t channel, double current) const {
    if (node.has_output(output)) {
      const double running = parameter(node.input(output + 2), channel);
      set_parameter(node.output(output), channel, running * momentum_ + current * (1 - momentum_));
    }
  }

  double momentum_;
  bool training_;
};

/// GroupNormalization, and InstanceNormalization, which has a group for each channel.
class GroupNormalization final : public ChannelNormalization {
 public:
  explicit GroupNormalization(const Node& node) : ChannelNormalization(node.attributes) {
    if (node.op == "GroupNormalization") {
      groups_ = positive_integer(node.attributes, "num_groups");
      node.attributes.ignore({"stash_type"});  // Statistics are always in float64.
    }
  }

  void infer(InferContext& node) const override {
    const Dims& shape = channel_shape(node, 0);
    require(may_divide(shape[1], groups_.value_or(1)), "cannot split {} channels into {} groups",
            shape[1], groups_.value_or(0));
    node.output(0).shape = shape;
    check_parameters(node, shape[1]);
  }

  void run(RunContext& node) const override {
    const Tensor& x = node.input(0);
    const int64_t channels = x.shape()[1];
    const int64_t planes = channels / groups_.value_or(channels);
    const int64_t size = plane_size(x);
    dispatch<kFloats>(x.element(), [&]<typename T>() {
      const auto normalize_groups = [&](int64_t begin, int64_t end) {
        for (int64_t first = begin * planes; first < end * planes; first += planes) {
          const Moments moments = moments_of(x.data<T>() + first * size, planes * size);
          for (int64_t plane = first; plane < first + planes; ++plane) {
            normalize<T>(node, plane % channels, moments, plane * size, size);
          }
        }
      };
      node.team().for_range(plane_count(x) / planes, 3 * planes * size, normalize_groups);
    });
  }

 private:
  std::optional<int64_t> groups_;
};

/// Before opset 14 the number of outputs chose training mode, and before opset 9 `spatial` = 0 gave
/// each element of an image statistics of its own.
Values lower_batch_normalization(Builder& builder, const Node& node) {
  const bool training = node.opset < 14 && (node.output(1) != nullptr || node.output(2) != nullptr);
  if (!training && !node.attributes.has("spatial") && node.outputs().size() <= 3) {
    return {};
  }
  Attributes attributes = node.attributes.passed_on();
  attributes.erase("spatial");
  if (training) {
    attributes.set("training_mode", int64_t{1});
  }
  const size_t outputs = attributes.flag("training_mode") ? 3 : 1;
  if (node.attributes.flag("spatial", true)) {
    return builder.add(node.op, node.inputs(), attributes, outputs);
  }
  Values flat = {builder.add("Flatten", {node.input(0)})};
  for (size_t index = 1; index < 5; ++index) {
    flat.push_back(builder.add("Reshape", {node.input(index), builder.integers({-1})}));
  }
  Values results = builder.add(node.op, flat, attributes, outputs);
  for (size_t index = 0; index < outputs; ++index) {
    Value* shape = builder.add("Shape", {node.input(index == 0 ? 0 : index + 2)});
    results[index] = builder.add("Reshape", {results[index], shape}, {{"allowzero", int64_t{1}}});
  }
  return results;
}

/// Before opset 21 the scale and the bias had a value for each group.
Values lower_group_normalization(Builder& builder, const Node& node) {
  if (node.opset >= 21) {
    return {};
  }
  Value* groups = builder.integers({positive_integer(node.attributes, "num_groups")});
  Value* channels =
      builder.add("Shape", {node.input(0)}, {{"start", int64_t{1}}, {"end", int64_t{2}}});
  Value* grouped = builder.add("Concat", {groups, builder.add("Div", {channels, groups})},
                               {{"axis", int64_t{0}}});
  const auto per_channel = [&](Value* per_group) {
    Value* column = builder.add("Unsqueeze", {per_group, builder.integers({1})});
    return builder.add("Reshape",
                       {builder.add("Expand", {column, grouped}), builder.integers({-1})});
  };
  return {builder.add(node.op,
                      {node.input(0), per_channel(node.input(1)), per_channel(node.input(2))},
                      node.attributes.passed_on())};
}

}  // namespace

OperatorTable channel_norm_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "BatchNormalization",
       .create = make<BatchNormalization>,
       .lower = lower_batch_normalization,
       .inputs = {5, 5},
       .most_outputs = 5},
      {.name = "InstanceNormalization", .create = make<GroupNormalization>, .inputs = {3, 3}},
      {.name = "GroupNormalization",
       .create = make<GroupNormalization>,
       .lower = lower_group_normalization,
       .inputs = {3, 3}},
  });
  return kTable;
}

}  // namespace ferrule
