// Normalisation that has no learned parameters.

#include <algorithm>
#include <array>
#include <cmath>

#include "base/cancellation.h"
#include "ops/builder.h"
#include "ops/nn/image.h"
#include "ops/nn/statistics.h"
#include "ops/operator.h"
#include "ops/reduce/strips.h"

namespace ferrule {
namespace {

class LpNormalization final : public Operator {
 public:
  explicit LpNormalization(const Attributes& attributes)
      : axis_(attributes.integer("axis", -1)), order_(attributes.integer("p", 2)) {
    require(order_ == 1 || order_ == 2, "attribute \"p\" is {}, but should be 1 or 2", order_);
  }

  void infer(InferContext& node) const override {
    resolve_axis(axis_, node.shape(0).size());
    node.output(0).shape = node.shape(0);
  }

  void run(RunContext& node) const override {
    const Tensor& x = node.input(0);
    dispatch<kFloats>(x.element(), [&]<typename T>() {
      for_each_strip(node.team(), x.shape(), axis_, 8, [&](const Strip& strip) {
        normalize(strip, x.data<T>(), node.output(0).data<T>());
      });
    });
  }

 private:
  /// Each line is first divided by its largest value, so that no square overflows or vanishes.
  template <typename T>
  void normalize(const Strip& strip, const T* x, T* y) const {
    auto largest = strip.per_line(std::numeric_limits<T>::denorm_min());
    strip.for_each([&](int64_t line, int64_t /*position*/, int64_t offset) {
      const T magnitude = std::abs(x[offset]);
      largest[line] = std::isfinite(magnitude) ? std::max(largest[line], magnitude) : largest[line];
    });
    auto norms = strip.per_line(0.0);
    strip.for_each([&](int64_t line, int64_t /*position*/, int64_t offset) {
      const double scaled = y[offset] = x[offset] / largest[line];
      norms[line] += order_ == 1 ? std::abs(scaled) : scaled * scaled;
    });
    std::for_each_n(norms.begin(), strip.width, [&](double& sum) {
      sum = sum == 0 ? 0 : 1 / (order_ == 1 ? sum : std::sqrt(sum));
    });
    strip.for_each([&](int64_t line, int64_t /*position*/, int64_t offset) {
      y[offset] = static_cast<T>(y[offset] * norms[line]);
    });
  }

  int64_t axis_;
  int64_t order_;
};

/// Local response normalisation: each element is divided by a power of the energy in the channels
/// around it.
class Lrn final : public Operator {
 public:
  explicit Lrn(const Attributes& attributes)
      : size_(positive_integer(attributes, "size")),
        alpha_(attributes.real("alpha", 1e-4F)),
        beta_(attributes.real("beta", 0.75F)),
        bias_(attributes.real("bias", 1)) {}

  void infer(InferContext& node) const override { node.output(0).shape = channel_shape(node, 0); }

  void run(RunContext& node) const override {
    const Tensor& x = node.input(0);
    dispatch<kFloats>(x.element(), [&]<typename T>() {
      node.team().for_range(plane_count(x), 16 * plane_size(x), [&](int64_t begin, int64_t end) {
        for (int64_t plane = begin; plane < end; ++plane) {
          normalize(x, plane, node.output(0).data<T>() + plane * plane_size(x));
        }
      });
    });
  }

 private:
  template <typename T>
  void normalize(const Tensor& image, int64_t plane, T* y) const {
    const int64_t size = plane_size(image);
    const int64_t channel = plane % image.shape()[1];
    const int64_t before = std::min((size_ - 1) / 2, channel);
    const int64_t after = std::min(size_ / 2, image.shape()[1] - 1 - channel);
    const T* x = image.data<T>() + plane * size;
    std::fill_n(y, size, T(0));
    Checkpoints checkpoints;
    for (const T* other = x - before * size; other <= x + after * size; other += size) {
      checkpoints.pass(size);
      for (int64_t index = 0; index < size; ++index) {
        y[index] += other[index] * other[index];
      }
    }
    const T factor = static_cast<T>(alpha_) / size_;
    in_pieces(size, [=, this](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) {
        y[index] = x[index] / std::pow(bias_ + factor * y[index], static_cast<T>(beta_));
      }
    });
  }

  int64_t size_;
  float alpha_;
  float beta_;
  float bias_;
};

Values lower_mean_variance(Builder& builder, const Node& node) {
  const ElementType element = node.input(0)->type.element;
  Value* x = builder.cast(node.input(0), kFloats.has(element) ? element : ElementType::kFloat32);
  Value* axes = node.attributes.has("axes") ? builder.integers(node.attributes.integers("axes"))
                                            : builder.integers({0, 2, 3});
  Value* centred = builder.add("Sub", {x, builder.add("ReduceMean", {x, axes})});
  Value* variance = builder.add("ReduceMean", {builder.add("Mul", {centred, centred}), axes});
  Value* epsilon = builder.scalar(node.attributes.real("epsilon", 1e-9F), x);
  Value* deviation = builder.add("Add", {builder.add("Sqrt", {variance}), epsilon});
  return {builder.cast(builder.add("Div", {centred, deviation}), element)};
}

}  // namespace

OperatorTable plain_norm_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "LpNormalization", .create = make<LpNormalization>},
      {.name = "LRN", .create = make<Lrn>},
      {.name = "MeanVarianceNormalization", .lower = lower_mean_variance},
  });
  return kTable;
}

}  // namespace ferrule
