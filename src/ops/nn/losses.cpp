// Classification losses.

#include <array>
#include <optional>

#include "ops/builder.h"
#include "ops/nn/image.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

class NegativeLogLikelihoodLoss final : public Operator {
 public:
  explicit NegativeLogLikelihoodLoss(const Attributes& attributes)
      : reduction_(attributes.choice<Reduction>("reduction", {"mean", "sum", "none"})) {
    if (attributes.has("ignore_index")) {
      ignored_ = attributes.integer("ignore_index");
    }
  }

  void infer(InferContext& node) const override {
    node.require_element(1, kIndices);
    if (reduction_ != Reduction::kNone) {
      node.output(0).shape = Dims();
    }
    const Dims& scores = channel_shape(node, 0);
    Dims samples = scores;
    samples.erase(samples.begin() + 1);
    if (reduction_ == Reduction::kNone) {
      node.output(0).shape = samples;
    }
    require(compatible(samples, node.shape(1)), "the targets should have shape {}, but have {}",
            samples, node.shape(1));
    require_per_channel(node, 2, scores[1]);
  }

  void run(RunContext& node) const override {
    dispatch<kFloats>(node.input(0).element(), [&]<typename T>() { run_as<T>(node); });
  }

 private:
  enum class Reduction { kMean, kSum, kNone };

  template <typename T>
  void run_as(RunContext& node) const {
    const AxisSplit split = split_at(node.input(0).shape(), 1);
    const Shape targets = node.input(1).integers();
    const T* scores = node.input(0).data<T>();
    const T* weights = node.has_input(2) ? node.input(2).data<T>() : nullptr;
    T* y = node.output(0).data<T>();
    double total_loss = 0;
    double total_weight = 0;
    for (int64_t sample = 0; sample < std::ssize(targets); ++sample) {
      const int64_t target = targets[sample];
      double loss = 0;
      if (target != ignored_) {
        require(target >= 0 && target < split.length, "target {} is out of range for {} classes",
                target, split.length);
        const double weight = weights != nullptr ? weights[target] : 1;
        const int64_t row = sample / split.inner * split.length + target;
        loss = -weight * scores[row * split.inner + sample % split.inner];
        total_loss += loss;
        total_weight += weight;
      }
      if (reduction_ == Reduction::kNone) {
        y[sample] = static_cast<T>(loss);
      }
    }
    if (reduction_ != Reduction::kNone) {
      *y = static_cast<T>(reduction_ == Reduction::kMean ? total_loss / total_weight : total_loss);
    }
  }

  Reduction reduction_;
  std::optional<int64_t> ignored_;
};

Values lower_cross_entropy(Builder& builder, const Node& node) {
  Value* log_probabilities = builder.add("LogSoftmax", {node.input(0)}, {{"axis", int64_t{1}}});
  Value* loss =
      builder.add("NegativeLogLikelihoodLoss", {log_probabilities, node.input(1), node.input(2)},
                  node.attributes.passed_on());
  return {loss, log_probabilities};
}

}  // namespace

OperatorTable loss_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "NegativeLogLikelihoodLoss",
       .create = make<NegativeLogLikelihoodLoss>,
       .inputs = {2, 3}},
      {.name = "SoftmaxCrossEntropyLoss",
       .lower = lower_cross_entropy,
       .inputs = {2, 3},
       .most_outputs = 2},
  });
  return kTable;
}

}  // namespace ferrule
