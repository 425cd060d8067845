// Linear classifiers and regressors.

#include <algorithm>
#include <array>

#include "ops/linear/product.h"
#include "ops/ml/lists.h"
#include "ops/ml/prediction.h"

namespace ferrule {
namespace {

using namespace ml;

/// Makes `outputs` scores of a row of features.
class AffineMap {
 public:
  AffineMap(const Attributes& attributes, int64_t outputs) : outputs_(outputs) {
    const auto coefficients = attributes.reals("coefficients");
    const auto intercepts = attributes.reals("intercepts");
    require(outputs > 0 && !coefficients.empty() && coefficients.size() % outputs == 0,
            "its {} coefficients cannot be shared among {} scores", coefficients.size(), outputs);
    coefficients_.assign(coefficients.begin(), coefficients.end());
    intercepts_.assign(intercepts.begin(), intercepts.end());
    intercepts_.resize(intercepts.empty() ? outputs : intercepts.size());
    require_length("intercepts", intercepts_.size(), outputs);
  }

  int64_t outputs() const { return outputs_; }
  int64_t features() const { return std::ssize(coefficients_) / outputs_; }

  /// Writes the scores of all rows, one row after another, and then hands over each row's.
  void run(RunContext& node, float* scores,
           FunctionRef<void(int64_t row, std::span<float>)> finish) const {
    const int64_t rows = node.input(0).size() / features();
    multiply<float>(node.team(), {rows, features(), outputs_},
                    {node.input(0).data<float>(), features()},
                    {coefficients_.data(), 1, features()}, scores);
    node.team().for_range(rows, outputs_ * 16, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const std::span<float> sums(scores + row * outputs_, outputs_);
        std::ranges::transform(sums, intercepts_, sums.begin(), std::plus());
        finish(row, sums);
      }
    });
  }

 private:
  int64_t outputs_;
  std::vector<float> coefficients_;
  std::vector<float> intercepts_;
};

class LinearRegressor final : public Operator {
 public:
  explicit LinearRegressor(const Attributes& attributes)
      : map_(attributes, attributes.integer("targets", 1)),
        transform_(read_post_transform(attributes)) {}

  void infer(InferContext& node) const override {
    node.output(0).shape = Dims{input_row_count(node, map_.features()), map_.outputs()};
  }

  void run(RunContext& node) const override {
    map_.run(node, node.output(0).data<float>(),
             [&](int64_t /*row*/, std::span<float> scores) { apply(transform_, scores); });
  }

 private:
  AffineMap map_;
  PostTransform transform_;
};

/// Has a score for each class, or for two classes perhaps only the second one's.
class LinearClassifier final : public Classifier {
 public:
  explicit LinearClassifier(const Attributes& attributes)
      : Classifier(attributes, "classlabels_ints"),
        map_(attributes,
             class_count() == 2 && attributes.reals("intercepts").size() == 1 ? 1 : class_count()) {
    attributes.ignore({"multi_class"});  // It tells how the model was trained.
  }

  void infer(InferContext& node) const override {
    set_elements(node);
    set_classifier_shapes(node, input_row_count(node, map_.features()), class_count());
  }

  void run(RunContext& node) const override {
    const int64_t rows = node.input(0).size() / map_.features();
    const Tensor scores = scores_output(node, rows, class_count());
    if (map_.outputs() == class_count()) {
      map_.run(node, scores.data<float>(), [&](int64_t row, std::span<float> sums) {
        conclude(node, row, best_class(sums), sums);
      });
      return;
    }
    std::vector<float> margins(rows);
    map_.run(node, margins.data(), [&](int64_t row, std::span<float> margin) {
      const std::span<float> both = scores.elements<float>().subspan(row * 2, 2);
      spread_over_two_classes(margin[0], takes_probabilities(), both);
      conclude(node, row, margin[0] > 0 ? 1 : 0, both);
    });
  }

 private:
  AffineMap map_;
};

}  // namespace

OperatorTable linear_model_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "ai.onnx.ml.LinearRegressor",
       .create = make<LinearRegressor>,
       .lower = cast_input_to_float,
       .elements = kFeatureElements},
      {.name = "ai.onnx.ml.LinearClassifier",
       .create = make<LinearClassifier>,
       .lower = cast_input_to_float,
       .most_outputs = 2,
       .elements = kFeatureElements},
  });
  return kTable;
}

}  // namespace ferrule
