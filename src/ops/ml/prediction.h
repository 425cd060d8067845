#pragma once

#include <cstdint>
#include <span>

#include "ops/operator.h"

// What linear models, support vector machines and tree ensembles have in common.

namespace ferrule::ml {

/// The element types that features may have.
inline constexpr ElementSet kFeatureElements = kFloats | kIndices;

/// Numbered as in TreeEnsemble.
enum class PostTransform { kNone, kSoftmax, kLogistic, kSoftmaxZero, kProbit };

/// Reads the attribute in its older form, a string.
PostTransform read_post_transform(const Attributes& attributes);

/// Transforms the scores of one row, in place. For float and double.
template <typename T>
void apply(PostTransform transform, std::span<T> scores);

/// Fills the scores of two classes from the second one's. The first gets the rest of the whole if
/// the score is a probability, and otherwise its negative.
void spread_over_two_classes(float score, bool is_probability, std::span<float> scores);

/// The position of the first of the largest scores.
int64_t best_class(std::span<const float> scores);

/// A batch of rows. A single row may come without the batch axis.
struct Rows {
  Dim count;
  Dim features;
};

Rows input_rows(const InferContext& node);

/// As above, for a model that takes exactly this many features.
Dim input_row_count(const InferContext& node, int64_t features);

/// The shape rule's last step for a classifier, which gives a label and scores for each row.
void set_classifier_shapes(InferContext& node, const Dim& rows, int64_t scores);

/// Reads a classifier's labels, of which there must be some, and gives its outputs their types.
class Classifier : public Operator {
 protected:
  /// The operators disagree on the name of the attribute for integer labels.
  Classifier(const Attributes& attributes, std::string_view integer_labels);

  int64_t class_count() const { return labels_.size(); }

  void set_elements(InferContext& node) const;

  /// The scores of all rows: the output, or scratch memory if that is left out.
  static Tensor scores_output(const RunContext& node, int64_t rows, int64_t width);

  /// Writes a row's label and transforms its scores.
  void conclude(const RunContext& node, int64_t row, int64_t chosen, std::span<float> scores) const;

  /// Whether the transform, if there is one, expects probabilities rather than margins.
  bool takes_probabilities() const {
    return transform_ == PostTransform::kNone || transform_ == PostTransform::kProbit;
  }

 private:
  Tensor labels_;
  PostTransform transform_;
};

/// The `lower` of an operator that computes in float32 whatever its input.
Values cast_input_to_float(Builder& builder, const Node& node);

}  // namespace ferrule::ml
