// Resize, and its older forms.

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/builder.h"
#include "ops/elementwise/convert.h"
#include "ops/movement/arguments.h"
#include "ops/operator.h"
#include "ops/retype.h"
#include "ops/vision/resample.h"
#include "support/interpolation.h"
#include "support/resize_filter.h"

namespace ferrule {
namespace {

constexpr size_t kRegion = 1;
constexpr size_t kScales = 2;
constexpr size_t kSizes = 3;

/// The product is rounded to float32 before it is rounded down, so 10 * 0.7 is 7.
Dim scaled_size(const Dim& size, float scale) {
  require(scale > 0 && std::isfinite(scale), "a scale is {}, but should be positive", scale);
  if (scale == std::floor(scale)) {
    return size * index_below(scale);
  }
  int exponent = 0;
  if (std::frexp(scale, &exponent) == 0.5F) {
    return floor_div(size, index_below(1.0 / scale));
  }
  return size.is_known() ? index_below(static_cast<float>(size.value()) * scale) : Dim::unknown();
}

class Resize final : public Operator {
 public:
  explicit Resize(const Attributes& attributes)
      : sampling_(attributes),
        axes_(attributes.integers("axes")),
        policy_(attributes.choice<Policy>("keep_aspect_ratio_policy",
                                          {"stretch", "not_larger", "not_smaller"})),
        outside_value_(attributes.real("extrapolation_value", 0)) {}

  void infer(InferContext& node) const override {
    const Dims& input = node.shape(0);
    const Shape axes = resized_axes(input.size());
    Dims shape = input;
    for (const int64_t axis : axes) {
      shape[axis] = Dim::unknown();
    }
    node.output(0).shape = shape;
    const Dims sizes = new_sizes(node, axes);
    for (size_t index = 0; index < axes.size(); ++index) {
      shape[axes[index]] = sizes[index];
    }
    require(product(input) != 0 || compatible(product(shape), 0), "cannot resize {} to {}", input,
            shape);
    node.output(0).shape = shape;
    if (sampling_.crops()) {
      node.require_element(kRegion, kFloats);
      require(
          node.has_input(kRegion) && compatible(node.shape(kRegion), Dims{2 * std::ssize(axes)}),
          "cropping needs a region with a start and an end for each of {} axes", axes.size());
    }
  }

  void run(RunContext& node) const override {
    const Tensor& x = node.input(0);
    std::array<std::byte, sizeof(StringElement)> outside{};
    if (sampling_.crops() && kConvertible.has(x.element())) {
      convert(ElementType::kFloat32, &outside_value_, x.element(), outside.data(), 1);
    }
    resample(node.team(), sampling_, stretches(node), x, outside.data(), node.output(0));
  }

 private:
  enum class Policy { kStretch, kNotLarger, kNotSmaller };

  Shape resized_axes(size_t rank) const {
    return axes_.empty() ? first_axes(rank) : distinct_axes(axes_, rank);
  }

  /// Before opset 13 an empty tensor stood for an input that is left out.
  static bool is_given(const InferContext& node, size_t index) {
    if (!node.has_input(index)) {
      return false;
    }
    const Dim count = product(node.shape(index));
    return count.is_known() ? count != 0 : throw NotKnownYet();
  }

  Dims new_sizes(const InferContext& node, const Shape& axes) const {
    const bool by_sizes = is_given(node, kSizes);
    require(by_sizes != is_given(node, kScales), "it needs either scales or sizes, and not both");
    const Dim count = product(node.shape(by_sizes ? kSizes : kScales));
    require(count == std::ssize(axes), "it has {} {} for {} axes", count,
            by_sizes ? "sizes" : "scales", axes.size());
    if (by_sizes && policy_ == Policy::kStretch) {
      return node.integers(kSizes);
    }
    const Dims& input = node.shape(0);
    Dims sizes;
    for (const int64_t axis : axes) {
      sizes.push_back(input[axis]);
    }
    if (!by_sizes) {
      node.require_element(kScales, kFloat32Only);
      const Tensor scales = convert(node.constant(kScales), ElementType::kFloat32);
      std::ranges::transform(sizes, scales.elements<float>(), sizes.begin(), scaled_size);
      return sizes;
    }
    const std::optional<Shape> known = to_shape(sizes);
    const AxisStretch common =
        common_scale(known ? *known : throw NotKnownYet(), node.known_integers(kSizes));
    for (Dim& size : sizes) {
      size = index_below(size.value() * common.numerator / common.denominator + 0.5);
    }
    return sizes;
  }

  /// The one scale that keeps the aspect ratio.
  AxisStretch common_scale(const Shape& sizes, const Shape& wanted) const {
    AxisStretch common;
    for (size_t index = 0; index < sizes.size(); ++index) {
      require(sizes[index] > 0 && wanted[index] >= 0,
              "cannot keep the aspect ratio of sizes {} within {}", sizes, wanted);
      const AxisStretch own = {.numerator = static_cast<double>(wanted[index]),
                               .denominator = static_cast<double>(sizes[index])};
      if (index == 0 || (own.scale() < common.scale()) == (policy_ == Policy::kNotLarger)) {
        common = own;
      }
    }
    return common;
  }

  SmallVector<AxisStretch, 6> stretches(const RunContext& node) const {
    const Shape& input = node.input(0).shape();
    const Shape& output = node.output(0).shape();
    const Shape axes = resized_axes(input.size());
    const bool by_sizes = node.has_input(kSizes) && node.input(kSizes).size() > 0;
    AxisStretch common;
    if (by_sizes && policy_ != Policy::kStretch) {
      Shape sizes = axes;
      std::ranges::transform(axes, sizes.begin(), [&](int64_t axis) { return input[axis]; });
      common = common_scale(sizes, node.input(kSizes).integers());
    }
    const Tensor scales = by_sizes ? Tensor() : convert(node.input(kScales), ElementType::kFloat32);
    const Tensor region =
        sampling_.crops() ? convert(node.input(kRegion), ElementType::kFloat64) : Tensor();
    SmallVector<AxisStretch, 6> all;
    for (size_t axis = 0; axis < input.size(); ++axis) {
      all.push_back({input[axis], output[axis]});
    }
    for (size_t index = 0; index < axes.size(); ++index) {
      AxisStretch& axis = all[axes[index]];
      if (!by_sizes) {
        axis.numerator = scales.data<float>()[index];
      } else {
        axis.numerator = policy_ == Policy::kStretch ? axis.output : common.numerator;
        axis.denominator = policy_ == Policy::kStretch ? axis.input : common.denominator;
      }
      if (region) {
        axis.start = region.data<double>()[index];
        axis.end = region.data<double>()[axes.size() + index];
      }
    }
    return all;
  }

  Sampling sampling_;
  Shape axes_;
  Policy policy_;
  float outside_value_;
};

/// Opset 10 and Upsample: samples start at the corner, and the nearest is the one below when an
/// axis grows, but the one above when it shrinks.
Value* resize_from_corner(Builder& builder, const Node& node, Value* scales) {
  const std::string mode = node.attributes.string("mode", "nearest");
  const auto resize = [&](Value* x, Value* factors, const char* rounding) {
    return builder.add("Resize", {x, nullptr, factors},
                       {{"mode", mode == "bilinear" ? "linear" : mode},
                        {"coordinate_transformation_mode", "asymmetric"},
                        {"nearest_mode", rounding}});
  };
  const auto shrinks = [](double scale) { return scale < 1; };
  if (mode != "nearest" || node.op == "Upsample" ||
      (scales->constant && std::ranges::none_of(scales->constant.numbers(), shrinks))) {
    return resize(node.input(0), scales, "floor");
  }
  Value* one = builder.scalar(1, scales);
  Value* shrunk = resize(node.input(0), builder.add("Min", {scales, one}), "ceil");
  return resize(shrunk, builder.add("Max", {scales, one}), "floor");
}

/// Cast would truncate, and keep only the low bits of what a cubic filter overshoots.
Value* round_and_saturate(Builder& builder, Value* y, ElementType element) {
  const int bits = element_info(element).bits - (kSignedIntegers.has(element) ? 1 : 0);
  const double past_end = std::ldexp(1, bits);
  return builder.add("Clip", {builder.add("Round", {y}),
                              builder.scalar(kSignedIntegers.has(element) ? -past_end : 0, y),
                              builder.scalar(past_end - 1, y)});
}

Values lower_resize(Builder& builder, const Node& node) {
  if (node.opset < 11) {
    require(node.inputs().size() == 2 && node.input(1) != nullptr, "in opset 10 it needs 2 inputs");
    return {resize_from_corner(builder, node, node.input(1))};
  }
  const ElementType element = node.input(0)->type.element;
  if (kFloats.has(element) || Sampling(node.attributes).is_nearest()) {
    return {};
  }
  Value* y = computed_as(builder, node, interpolated_as(element), 1);
  return {
      builder.cast(kIntegers.has(element) ? round_and_saturate(builder, y, element) : y, element)};
}

Values lower_upsample(Builder& builder, const Node& node) {
  Value* scales = node.opset < 9 ? builder.constant(Tensor::list(node.attributes.reals("scales")))
                                 : node.input(1);
  require(scales != nullptr, "input 1 is missing");
  return {resize_from_corner(builder, node, scales)};
}

}  // namespace

OperatorTable resize_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "Resize",
       .create = make<Resize>,
       .lower = lower_resize,
       .inputs = {1, 4},
       .elements = kAnyElement,
       .sizes_from = {kScales, kSizes}},
      {.name = "Upsample", .lower = lower_upsample, .inputs = {1, 2}, .elements = kAnyElement},
  });
  return kTable;
}

}  // namespace ferrule
