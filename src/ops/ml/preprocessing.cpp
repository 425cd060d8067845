// Operators that prepare numeric features.

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/ml/lists.h"
#include "ops/ml/prediction.h"

namespace ferrule {
namespace {

using namespace ml;

/// Checks a list that has a value for each feature, or one for all.
void require_one_per_feature(std::string_view name, int64_t length, const Dims& shape) {
  const Dim features = shape.empty() ? Dim(1) : shape.back();
  require(length == 1 || compatible(features, length),
          "attribute \"{}\" has {} values, but the input has {} features", name, length, features);
}

/// Calls `body`, in parallel, with the offset and the length of each run along the last axis.
void for_each_row(RunContext& node, FunctionRef<void(int64_t offset, int64_t features)> body) {
  const Tensor& input = node.input(0);
  const int64_t features = input.rank() == 0 ? 1 : input.shape().back();
  node.team().for_range(input.size() / features, features, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      body(row * features, features);
    }
  });
}

/// How far a list advances from one feature to the next.
int64_t stride_of(const Tensor& list) {
  return list.size() == 1 ? 0 : 1;
}

class Scaler final : public Operator {
 public:
  explicit Scaler(const Attributes& attributes)
      : offsets_(read(attributes, "offset", 0)), scales_(read(attributes, "scale", 1)) {}

  void infer(InferContext& node) const override {
    node.output(0).element = ElementType::kFloat32;
    require_one_per_feature("offset", offsets_.size(), node.shape(0));
    require_one_per_feature("scale", scales_.size(), node.shape(0));
    node.output(0).shape = node.shape(0);
  }

  void run(RunContext& node) const override {
    const float* offsets = offsets_.data<float>();
    const float* scales = scales_.data<float>();
    const int64_t offset_stride = stride_of(offsets_);
    const int64_t scale_stride = stride_of(scales_);
    float* y = node.output(0).data<float>();
    dispatch<kFeatureElements>(node.input(0).element(), [&]<typename T>() {
      const T* x = node.input(0).data<T>();
      for_each_row(node, [=](int64_t row, int64_t features) {
        for (int64_t i = 0; i < features; ++i) {
          y[row + i] = (x[row + i] - offsets[i * offset_stride]) * scales[i * scale_stride];
        }
      });
    });
  }

 private:
  static Tensor read(const Attributes& attributes, std::string_view name, float fallback) {
    const auto values = attributes.reals(name);
    return values.empty() ? Tensor::scalar(fallback) : Tensor::list(values);
  }

  Tensor offsets_;
  Tensor scales_;
};

class Imputer final : public Operator {
 public:
  explicit Imputer(const Attributes& attributes)
      : fills_(required_list(attributes, {"imputed_value_floats", "imputed_value_int64s"})),
        missing_real_(attributes.real("replaced_value_float", 0)),
        missing_integer_(attributes.integer("replaced_value_int64", 0)) {}

  void infer(InferContext& node) const override {
    const bool is_integer = kIntegers.has(node.input(0).element);
    require(is_integer == kIntegers.has(fills_.element()),
            "an input of {} cannot be filled with {}", node.input(0).element, fills_.element());
    require_one_per_feature(is_integer ? "imputed_value_int64s" : "imputed_value_floats",
                            fills_.size(), node.shape(0));
    node.output(0).shape = node.shape(0);
  }

  void run(RunContext& node) const override {
    dispatch<kFeatureElements>(node.input(0).element(), [&]<typename T>() {
      using Fill = std::conditional_t<std::is_integral_v<T>, int64_t, float>;
      const Fill missing = std::is_integral_v<T> ? static_cast<Fill>(missing_integer_)
                                                 : static_cast<Fill>(missing_real_);
      const bool nan_is_missing = std::isnan(missing);
      const Fill* fills = fills_.data<Fill>();
      const int64_t stride = stride_of(fills_);
      const T* x = node.input(0).data<T>();
      T* y = node.output(0).data<T>();
      for_each_row(node, [=](int64_t row, int64_t features) {
        for (int64_t i = 0; i < features; ++i) {
          const T value = x[row + i];
          const bool is_missing = nan_is_missing ? std::isnan(value) : value == missing;
          y[row + i] = is_missing ? static_cast<T>(fills[i * stride]) : value;
        }
      });
    });
  }

 private:
  Tensor fills_;
  float missing_real_;
  int64_t missing_integer_;
};

class Binarizer final : public Operator {
 public:
  explicit Binarizer(const Attributes& attributes) : threshold_(attributes.real("threshold", 0)) {}

  void infer(InferContext& node) const override { node.output(0).shape = node.shape(0); }

  void run(RunContext& node) const override {
    dispatch<kFeatureElements>(node.input(0).element(), [&]<typename T>() {
      const T* x = node.input(0).data<T>();
      T* y = node.output(0).data<T>();
      node.team().for_range(node.input(0).size(), 1, [&](int64_t begin, int64_t end) {
        std::transform(x + begin, x + end, y + begin, [&](T value) { return value > threshold_; });
      });
    });
  }

 private:
  double threshold_;
};

class Normalizer final : public Operator {
 public:
  explicit Normalizer(const Attributes& attributes)
      : norm_(attributes.choice<Norm>("norm", {"MAX", "L1", "L2"})) {}

  void infer(InferContext& node) const override {
    node.output(0).element = ElementType::kFloat32;
    input_rows(node);
    node.output(0).shape = node.shape(0);
  }

  void run(RunContext& node) const override {
    float* y = node.output(0).data<float>();
    dispatch<kFeatureElements>(node.input(0).element(), [&]<typename T>() {
      const T* x = node.input(0).data<T>();
      for_each_row(node, [&](int64_t row, int64_t features) {
        const std::span<const T> values(x + row, features);
        const double norm = measure(values);
        const double scale = norm == 0 ? 1 : 1 / norm;
        std::ranges::transform(values, y + row, [&](T value) { return value * scale; });
      });
    });
  }

 private:
  enum class Norm { kMax, kL1, kL2 };

  template <typename T>
  double measure(std::span<const T> values) const {
    if (norm_ == Norm::kMax) {
      return std::ranges::max(values);
    }
    double sum = 0;
    for (const double value : values) {
      sum += norm_ == Norm::kL1 ? std::abs(value) : value * value;
    }
    return norm_ == Norm::kL1 ? sum : std::sqrt(sum);
  }

  Norm norm_;
};

/// Joins the rows of its inputs, each cut or padded with zeros to a stated width.
class FeatureVectorizer final : public Operator {
 public:
  explicit FeatureVectorizer(const Attributes& attributes)
      : widths_(attributes.integers("inputdimensions")) {
    for (const int64_t width : widths_) {
      require(width >= 0 && width <= INT32_MAX, "an input cannot be {} wide", width);
      total_width_ += width;
    }
  }

  void infer(InferContext& node) const override {
    node.output(0).element = ElementType::kFloat32;
    require_length("inputdimensions", widths_.size(), node.input_count());
    const auto rows_of = [&](size_t input) {
      return node.shape(input).size() < 2 ? Dim(1) : node.shape(input)[0];
    };
    for (size_t input = 0; input < node.input_count(); ++input) {
      node.require_element(input, kFeatureElements);
      require(compatible(rows_of(input), rows_of(0)), "inputs 0 and {} have {} and {} rows", input,
              rows_of(0), rows_of(input));
    }
    node.output(0).shape = Dims{rows_of(0), total_width_};
  }

  void run(RunContext& node) const override {
    const int64_t rows = node.output(0).shape()[0];
    std::ranges::fill(node.output(0).elements<float>(), 0.0F);
    float* first_row = node.output(0).data<float>();
    for (size_t index = 0; index < node.input_count(); first_row += widths_[index++]) {
      const Tensor& input = node.input(index);
      const int64_t features = input.size() / rows;
      dispatch<kFeatureElements>(input.element(), [&]<typename T>() {
        for (int64_t row = 0; row < rows; ++row) {
          std::copy_n(input.data<T>() + row * features, std::min(features, widths_[index]),
                      first_row + row * total_width_);
        }
      });
    }
  }

 private:
  Shape widths_;
  int64_t total_width_ = 0;
};

}  // namespace

OperatorTable preprocessing_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "ai.onnx.ml.Scaler", .create = make<Scaler>, .elements = kFeatureElements},
      {.name = "ai.onnx.ml.Imputer", .create = make<Imputer>, .elements = kFeatureElements},
      {.name = "ai.onnx.ml.Binarizer",
       .create = make<Binarizer>,
       .elements = kFeatureElements,
       .traits = kElementwise},
      {.name = "ai.onnx.ml.Normalizer", .create = make<Normalizer>, .elements = kFeatureElements},
      {.name = "ai.onnx.ml.FeatureVectorizer",
       .create = make<FeatureVectorizer>,
       .inputs = {1, kAnyNumber},
       .elements = kFeatureElements},
  });
  return kTable;
}

}  // namespace ferrule
