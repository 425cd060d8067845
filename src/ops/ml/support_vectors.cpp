// Support vector machines, with their coefficients laid out as in LIBSVM.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "ops/ml/lists.h"
#include "ops/ml/prediction.h"
#include "support/integers.h"

namespace ferrule {
namespace {

using namespace ml;

std::vector<float> copy_of(std::span<const float> values) {
  return {values.begin(), values.end()};
}

double dot(const float* a, const float* b, int64_t count) {
  std::array<double, 4> sums{};
  for (; count >= 4; count -= 4, a += 4, b += 4) {
    for (int lane = 0; lane < 4; ++lane) {
      sums[lane] += static_cast<double>(a[lane]) * b[lane];
    }
  }
  return std::inner_product(a, a + count, b, (sums[0] + sums[1]) + (sums[2] + sums[3]));
}

/// Compares a row of features with each support vector. A model that has none is linear: its
/// coefficients are the vectors, one for each score.
class SupportVectors {
 public:
  SupportVectors(const Attributes& attributes, int64_t count, int64_t linear_scores)
      : kernel_(attributes.choice<Kernel>("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"})),
        is_linear_model_(count == 0),
        count_(is_linear_model_ ? linear_scores : count) {
    attributes.ignore({"support_vectors"});
    const auto vectors = attributes.reals(is_linear_model_ ? "coefficients" : "support_vectors");
    require(count_ > 0 && !vectors.empty() && vectors.size() % count_ == 0,
            "{} numbers do not make {} vectors", vectors.size(), count_);
    features_ = std::ssize(vectors) / count_;
    if (is_linear_model_) {
      kernel_ = Kernel::kLinear;
    }
    if (const auto parameters = attributes.reals("kernel_params"); !parameters.empty()) {
      require_length("kernel_params", parameters.size(), 3);
      gamma_ = parameters[0];
      offset_ = parameters[1];
      degree_ = parameters[2];
    }
    panels_.resize(round_up(count_, kPanel) * features_);
    for (int64_t vector = 0; vector < count_; ++vector) {
      float* column = &panels_[vector / kPanel * kPanel * features_ + vector % kPanel];
      for (int64_t feature = 0; feature < features_; ++feature) {
        column[feature * kPanel] = vectors[vector * features_ + feature];
      }
    }
  }

  bool is_linear_model() const { return is_linear_model_; }
  int64_t count() const { return count_; }
  int64_t features() const { return features_; }
  int64_t rows(const RunContext& node) const { return node.input(0).size() / features_; }

  /// Calls `visit`, in parallel, with each row's kernel values: one for each vector.
  void for_each_row(RunContext& node, FunctionRef<void(int64_t row, const float*)> visit) const {
    const float* input = node.input(0).data<float>();
    node.team().for_range(rows(node), count_ * (features_ + 16), [&](int64_t begin, int64_t end) {
      std::vector<float> values(round_up(count_, kPanel));
      for (int64_t row = begin; row < end; ++row) {
        compare(input + row * features_, values);
        visit(row, values.data());
      }
    });
  }

 private:
  enum class Kernel { kLinear, kPolynomial, kRadial, kSigmoid };

  /// Vectors are interleaved this many at a time, so that the inner loop runs across them.
  static constexpr int64_t kPanel = 16;

  template <typename Term>
  void sum_over_features(const float* row, float* results, Term term) const {
    const float* vectors = panels_.data();
    for (int64_t first = 0; first < count_; first += kPanel) {
      std::array<float, kPanel> sums{};
      for (int64_t feature = 0; feature < features_; ++feature, vectors += kPanel) {
#pragma GCC unroll 16
        for (int64_t lane = 0; lane < kPanel; ++lane) {
          sums[lane] += term(row[feature], vectors[lane]);
        }
      }
      std::ranges::copy(sums, results + first);
    }
  }

  void compare(const float* row, std::span<float> values) const {
    if (kernel_ == Kernel::kRadial) {
      sum_over_features(row, values.data(), [](float a, float b) { return (a - b) * (a - b); });
    } else {
      sum_over_features(row, values.data(), std::multiplies<>());
    }
    for (float& value : values.first(count_)) {
      switch (kernel_) {
        case Kernel::kLinear: return;
        case Kernel::kPolynomial: value = power(gamma_ * value + offset_); break;
        case Kernel::kRadial: value = std::exp(-gamma_ * value); break;
        case Kernel::kSigmoid: value = std::tanh(gamma_ * value + offset_); break;
      }
    }
  }

  float power(float base) const {
    if (degree_ == 2 || degree_ == 3) {
      return base * base * (degree_ == 3 ? base : 1);
    }
    return std::pow(base, degree_);
  }

  Kernel kernel_;
  bool is_linear_model_;
  int64_t count_;
  int64_t features_ = 0;
  float gamma_ = 0;
  float offset_ = 0;
  float degree_ = 0;
  std::vector<float> panels_;
};

class SvmRegressor final : public Operator {
 public:
  explicit SvmRegressor(const Attributes& attributes)
      : vectors_(attributes, attributes.integer("n_supports", 0), 1),
        coefficients_(copy_of(attributes.reals("coefficients"))),
        is_one_class_(attributes.flag("one_class")),
        transform_(read_post_transform(attributes)) {
    require_length("rho", attributes.reals("rho").size(), 1);
    intercept_ = attributes.reals("rho")[0];
    if (vectors_.is_linear_model()) {
      coefficients_ = {1};
    }
    require_length("coefficients", coefficients_.size(), vectors_.count());
  }

  void infer(InferContext& node) const override {
    node.output(0).shape = Dims{input_row_count(node, vectors_.features()), 1};
  }

  void run(RunContext& node) const override {
    const std::span<float> results = node.output(0).elements<float>();
    vectors_.for_each_row(node, [&](int64_t row, const float* values) {
      const double score = dot(values, coefficients_.data(), vectors_.count()) + intercept_;
      results[row] = is_one_class_ ? (score > 0 ? 1 : -1) : score;
      apply(transform_, results.subspan(row, 1));
    });
  }

 private:
  SupportVectors vectors_;
  std::vector<float> coefficients_;
  float intercept_ = 0;
  bool is_one_class_;
  PostTransform transform_;
};

/// Finds the probabilities of the classes that best fit those of each pair, by the second method of
/// Wu, Lin and Weng (2004). `wins[i * classes + j]` is the chance that i beats j.
///
/// It minimises p'Qp over the simplex one coordinate at a time. LIBSVM stops well short of the
/// minimum, and trained models are compared with its results, so this stops where it does.
void couple_pairs(std::span<const double> wins, std::span<float> probabilities) {
  const size_t classes = probabilities.size();
  SmallVector<double, 64> q(classes * classes);
  for (size_t i = 0; i < classes; ++i) {
    for (size_t j = 0; j < classes; ++j) {
      if (const double loss = wins[j * classes + i]; i != j) {
        q[i * classes + j] = -loss * wins[i * classes + j];
        q[i * classes + i] += loss * loss;
      }
    }
  }
  SmallVector<double, 8> p(classes, 1.0 / classes);
  SmallVector<double, 8> gradient(classes);
  const auto times_p = [&](const double* row) {
    return std::inner_product(p.begin(), p.end(), row, 0.0);
  };
  for (size_t sweep = 0; sweep < std::max<size_t>(100, classes); ++sweep) {
    for (size_t i = 0; i < classes; ++i) {
      gradient[i] = times_p(&q[i * classes]);
    }
    const double objective = times_p(gradient.data());
    const auto is_level = [&](double g) { return std::abs(g - objective) < 0.005 / classes; };
    if (std::ranges::all_of(gradient, is_level)) {
      break;
    }
    for (size_t i = 0; i < classes; ++i) {
      const double step = (times_p(gradient.data()) - gradient[i]) / q[i * classes + i];
      const double shrink = 1 / (1 + step);
      p[i] += step;
      for (size_t j = 0; j < classes; ++j) {
        gradient[j] = (gradient[j] + step * q[i * classes + j]) * shrink;
        p[j] *= shrink;
      }
    }
  }
  std::ranges::copy(p, probabilities.begin());
}

/// Where each class's support vectors start, and then their number.
std::vector<int64_t> class_starts(const Attributes& attributes) {
  std::vector<int64_t> starts = {0};
  for (const int64_t count : attributes.integers("vectors_per_class")) {
    require(count >= 0 && count <= INT32_MAX, "a class cannot have {} support vectors", count);
    starts.push_back(starts.back() + count);
  }
  return starts;
}

/// Holds a duel for each pair of classes, and picks the class that wins most. The scores are the
/// duels' margins, or the classes' probabilities if the model is calibrated.
class SvmClassifier final : public Classifier {
 public:
  explicit SvmClassifier(const Attributes& attributes)
      : Classifier(attributes, "classlabels_ints"),
        starts_(class_starts(attributes)),
        vectors_(attributes, starts_.back(), class_count()),
        coefficients_(copy_of(attributes.reals("coefficients"))),
        intercepts_(copy_of(attributes.reals("rho"))),
        slopes_(copy_of(attributes.reals("prob_a"))),
        offsets_(copy_of(attributes.reals("prob_b"))),
        score_count_(class_count()) {
    require_length("prob_b", offsets_.size(), slopes_.size());
    if (vectors_.is_linear_model()) {
      require(!intercepts_.empty(), "attribute \"rho\" is missing");
      return;
    }
    const int64_t duels = class_count() * (class_count() - 1) / 2;
    require(duels > 0, "it needs at least two classes");
    require_length("vectors_per_class", starts_.size() - 1, class_count());
    require_length("coefficients", coefficients_.size(), (class_count() - 1) * vectors_.count());
    require_length("rho", intercepts_.size(), duels);
    if (slopes_.empty()) {
      score_count_ = std::max<int64_t>(duels, 2);
    } else {
      require_length("prob_a", slopes_.size(), duels);
    }
  }

  void infer(InferContext& node) const override {
    set_elements(node);
    set_classifier_shapes(node, input_row_count(node, vectors_.features()), score_count_);
  }

  void run(RunContext& node) const override {
    const Tensor all_scores = scores_output(node, vectors_.rows(node), score_count_);
    vectors_.for_each_row(node, [&](int64_t row, const float* values) {
      const auto scores = all_scores.elements<float>().subspan(row * score_count_, score_count_);
      if (vectors_.is_linear_model()) {
        std::transform(values, values + score_count_, scores.begin(),
                       [&](float value) { return value + intercepts_[0]; });
        conclude(node, row, best_class(scores), scores);
      } else {
        conclude(node, row, hold_duels(values, scores), scores);
      }
    });
  }

 private:
  /// What the vectors of class `own` add to its duel with `other`.
  double share(const float* values, int64_t own, int64_t other) const {
    const float* coefficients = &coefficients_[(other > own ? other - 1 : other) * starts_.back()];
    return dot(values + starts_[own], coefficients + starts_[own], starts_[own + 1] - starts_[own]);
  }

  int64_t hold_duels(const float* values, std::span<float> scores) const {
    constexpr double kLeastChance = 1e-7;
    const int64_t classes = class_count();
    const bool is_calibrated = !slopes_.empty();
    SmallVector<float, 32> victories(classes);
    SmallVector<double, 64> wins(is_calibrated ? classes * classes : 0);
    int64_t duel = 0;
    for (int64_t i = 0; i < classes; ++i) {
      for (int64_t j = i + 1; j < classes; ++j, ++duel) {
        const double margin = share(values, i, j) + share(values, j, i) + intercepts_[duel];
        ++victories[margin > 0 ? i : j];
        if (is_calibrated) {
          const double chance = 1 / (1 + std::exp(slopes_[duel] * margin + offsets_[duel]));
          wins[i * classes + j] = std::clamp(chance, kLeastChance, 1 - kLeastChance);
          wins[j * classes + i] = 1 - wins[i * classes + j];
        } else {
          scores[duel] = margin;
        }
      }
    }
    if (is_calibrated) {
      couple_pairs(wins, scores);
    } else if (classes == 2) {
      spread_over_two_classes(scores[0], false, scores);
    }
    return best_class(victories);
  }

  std::vector<int64_t> starts_;
  SupportVectors vectors_;
  std::vector<float> coefficients_;
  std::vector<float> intercepts_;
  std::vector<float> slopes_;
  std::vector<float> offsets_;
  int64_t score_count_;
};

}  // namespace

OperatorTable support_vector_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "ai.onnx.ml.SVMRegressor",
       .create = make<SvmRegressor>,
       .lower = cast_input_to_float,
       .elements = kFeatureElements},
      {.name = "ai.onnx.ml.SVMClassifier",
       .create = make<SvmClassifier>,
       .lower = cast_input_to_float,
       .most_outputs = 2,
       .elements = kFeatureElements},
  });
  return kTable;
}

}  // namespace ferrule
