// Operators that turn each line along an axis into a distribution.

#include "ops/reduce/softmax.h"

#include <array>
#include <cmath>

#include "ops/elementwise/map.h"
#include "ops/reduce/best.h"
#include "ops/reduce/strips.h"

namespace ferrule {
namespace {

template <typename T>
Strip::PerLine<T> largest_of(const Strip& strip, const T* x) {
  auto largest = strip.per_line(kLowest<T>);
  // A NaN is passed over here, and spoils its line when it is summed.
  strip.for_each([&](int64_t line, int64_t /*position*/, int64_t at) {
    largest[line] = std::max(largest[line], x[at]);
  });
  return largest;
}

struct Softmax {
  template <typename T>
  static void apply(const Strip& strip, const T* x, T* y) {
    const auto largest = largest_of(strip, x);
    auto sums = strip.per_line(0.0);
    strip.for_each([&](int64_t line, int64_t /*position*/, int64_t at) {
      y[at] = std::exp(x[at] - largest[line]);
      sums[line] += y[at];
    });
    strip.for_each([&](int64_t line, int64_t /*position*/, int64_t at) {
      y[at] /= static_cast<T>(sums[line]);
    });
  }
};

struct LogSoftmax {
  template <typename T>
  static void apply(const Strip& strip, const T* x, T* y) {
    const auto largest = largest_of(strip, x);
    // The largest terms are 1 each, and are counted apart so that they do not swamp the others.
    auto ones = strip.per_line(0.0);
    auto sums = strip.per_line(0.0);
    strip.for_each([&](int64_t line, int64_t /*position*/, int64_t at) {
      const T shifted = x[at] - largest[line];
      if (shifted == 0) {
        ++ones[line];
      } else {
        sums[line] += std::exp(shifted);
      }
    });
    for (int64_t line = 0; line < strip.width; ++line) {
      sums[line] = std::log1p(ones[line] - 1 + sums[line]);
    }
    strip.for_each([&](int64_t line, int64_t /*position*/, int64_t at) {
      y[at] = (x[at] - largest[line]) - static_cast<T>(sums[line]);
    });
  }
};

struct Hardmax {
  template <typename T>
  static void apply(const Strip& strip, const T* x, T* y) {
    const auto best = best_positions<Extreme::kLargest>(strip, x);
    strip.for_each(
        [&](int64_t line, int64_t position, int64_t at) { y[at] = position == best[line]; });
  }
};

template <typename Function>
class AlongAxis final : public Operator {
 public:
  explicit AlongAxis(const Attributes& attributes) : axis_(attributes.integer("axis", -1)) {}

  void infer(InferContext& node) const override {
    resolve_axis(axis_, node.shape(0).size());
    node.output(0).shape = node.shape(0);
  }

  void run(RunContext& node) const override {
    const Tensor& input = node.input(0);
    dispatch<kFloats>(input.element(), [&]<typename T>() {
      const T* x = input.data<T>();
      T* y = node.output(0).data<T>();
      for_each_strip(node.team(), input.shape(), axis_, kCostly,
                     [&](const Strip& strip) { Function::apply(strip, x, y); });
    });
  }

 private:
  int64_t axis_;
};

Values lower_flattening(Builder& builder, const Node& node) {
  if (node.opset >= 13) {
    return {};
  }
  return {add_flattening(builder, node.op, node.input(0), node.attributes.integer("axis", 1))};
}

}  // namespace

Value* add_flattening(Builder& builder, std::string_view op, Value* input, int64_t axis) {
  const std::optional<Dims>& shape = input->type.shape;
  if (axis == -1 || (shape && resolve_axis(axis, shape->size()) + 1 == shape->size())) {
    return builder.add(op, {input}, {{"axis", int64_t{-1}}});
  }
  Value* rows = builder.add("Flatten", {input}, {{"axis", axis}});
  rows = builder.add(op, {rows}, {{"axis", int64_t{-1}}});
  return builder.add("Reshape", {rows, builder.add("Shape", {input})}, {{"allowzero", int64_t{1}}});
}

OperatorTable softmax_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "Softmax", .create = make<AlongAxis<Softmax>>, .lower = lower_flattening},
      {.name = "LogSoftmax", .create = make<AlongAxis<LogSoftmax>>, .lower = lower_flattening},
      {.name = "Hardmax", .create = make<AlongAxis<Hardmax>>, .lower = lower_flattening},
  });
  return kTable;
}

}  // namespace ferrule
