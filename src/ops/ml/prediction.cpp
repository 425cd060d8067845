#include "ops/ml/prediction.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "ops/builder.h"
#include "ops/ml/lists.h"

namespace ferrule::ml {
namespace {

/// The inverse of the normal distribution function.
double probit(double probability) {
  const double tail = std::min(probability, 1 - probability);
  if (!(tail > 0)) {
    return tail == 0 ? std::copysign(INFINITY, probability - 0.5) : NAN;
  }
  // Newton's method on the logarithm of the tail, which is concave. The start is a bound on the
  // root, so the steps approach it from one side.
  double x = -std::sqrt(-2 * std::log(2 * tail));
  for (int step = 0; step < 6; ++step) {
    const double mass = 0.5 * std::erfc(-x / std::numbers::sqrt2);
    const double density = std::exp(-0.5 * x * x) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    x -= mass > 0 ? std::log(mass / tail) * mass / density : 0;
  }
  return probability < 0.5 ? x : -x;
}

template <typename T>
void softmax(std::span<T> scores, bool zeros_stay) {
  const auto counts = [&](T score) { return !zeros_stay || !(std::abs(score) <= 1e-7F); };
  T largest = std::numeric_limits<T>::lowest();
  for (const T score : scores) {
    largest = counts(score) ? std::max(largest, score) : largest;
  }
  double sum = 0;
  for (T& score : scores) {
    score = counts(score) ? std::exp(score - largest) : 0;
    sum += score;
  }
  for (T& score : scores) {
    score = sum == 0 ? 1.0 / scores.size() : score / sum;
  }
}

}  // namespace

PostTransform read_post_transform(const Attributes& attributes) {
  return attributes.choice<PostTransform>(
      "post_transform", {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"});
}

template <typename T>
void apply(PostTransform transform, std::span<T> scores) {
  switch (transform) {
    case PostTransform::kNone: break;
    case PostTransform::kSoftmax: softmax(scores, false); break;
    case PostTransform::kSoftmaxZero: softmax(scores, true); break;
    case PostTransform::kProbit: std::ranges::transform(scores, scores.begin(), probit); break;
    case PostTransform::kLogistic:
      for (T& score : scores) {
        score = 1 / (1 + std::exp(-score));
      }
      break;
  }
}

template void apply(PostTransform, std::span<float>);
template void apply(PostTransform, std::span<double>);

void spread_over_two_classes(float score, bool is_probability, std::span<float> scores) {
  scores[0] = is_probability ? 1 - score : -score;
  scores[1] = score;
}

int64_t best_class(std::span<const float> scores) {
  return std::ranges::max_element(scores) - scores.begin();
}

Rows input_rows(const InferContext& node) {
  const Dims& shape = node.shape(0);
  require(shape.size() == 1 || shape.size() == 2,
          "the input should have shape [rows,features] or [features], but has {}", shape);
  return {shape.size() == 1 ? Dim(1) : shape[0], shape.back()};
}

Dim input_row_count(const InferContext& node, int64_t features) {
  const Rows rows = input_rows(node);
  require(compatible(rows.features, features), "the input has {} features, but the model takes {}",
          rows.features, features);
  return rows.count;
}

void set_classifier_shapes(InferContext& node, const Dim& rows, int64_t scores) {
  node.output(0).shape = Dims{rows};
  node.output(1).shape = Dims{rows, scores};
}

Classifier::Classifier(const Attributes& attributes, std::string_view integer_labels)
    : labels_(required_list(attributes, {integer_labels, "classlabels_strings"})),
      transform_(read_post_transform(attributes)) {
  require(labels_.size() > 0, "it has no class labels");
}

void Classifier::set_elements(InferContext& node) const {
  node.output(0).element = labels_.element();
  node.output(1).element = ElementType::kFloat32;
}

Tensor Classifier::scores_output(const RunContext& node, int64_t rows, int64_t width) {
  return node.has_output(1) ? node.output(1) : Tensor(ElementType::kFloat32, {rows, width});
}

void Classifier::conclude(const RunContext& node, int64_t row, int64_t chosen,
                          std::span<float> scores) const {
  if (node.has_output(0)) {
    copy_element(labels_, chosen, node.output(0), row);
  }
  apply(transform_, scores);
}

Values cast_input_to_float(Builder& builder, const Node& node) {
  Value* input = node.input(0);
  if (input->type.element == ElementType::kFloat32 || !kFeatureElements.has(input->type.element)) {
    return {};
  }
  return builder.add(node.op, {builder.cast(input, ElementType::kFloat32)},
                     node.attributes.passed_on(), node.outputs().size());
}

}  // namespace ferrule::ml
