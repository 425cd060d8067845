// Operators that make a tensor from a few numbers.

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>

#include "ops/builder.h"
#include "ops/movement/arguments.h"
#include "ops/movement/copy.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

class ConstantOfShape final : public Operator {
 public:
  explicit ConstantOfShape(const Attributes& attributes)
      : value_(Fact::of(attributes.has("value") ? attributes.tensor("value")
                                                : zero_of(ElementType::kFloat32))) {
    require(value_.constant.size() == 1, "value should have one element, but has shape {}",
            value_.constant.shape());
  }

  void infer(InferContext& node) const override {
    node.output(0).element = value_.type.element;
    const Dims dims = sizes_or_symbols(node, 0);
    node.output(0).shape = dims;
    if (const std::optional<Shape> shape = to_shape(dims)) {
      node.set_contents(0, Reading{*shape, {Shape(shape->size())}}.contents(value_));
    }
  }

  void run(RunContext& node) const override {
    fill_all(node.team(), value_.constant, node.output(0));
  }

 private:
  Fact value_;
};

class Range final : public Operator {
 public:
  explicit Range(const Attributes& attributes) { attributes.ignore({"stash_type"}); }

  void infer(InferContext& node) const override {
    node.require_same_element(0, 3);
    node.output(0).shape = unknown_dims(1);
    if (kFloats.has(node.input(0).element)) {
      node.output(0).shape = Dims{count_floats(node)};
      return;
    }
    const Dim start = one_integer(node, 0);
    const Dim delta = one_integer(node, 2);
    if (!delta.is_known()) {
      return;
    }
    const Dim count = count_integers(start, one_integer(node, 1), delta.value());
    node.output(0).shape = Dims{count};
    if (count.is_known() && count.value() <= int64_t{Fact::kMostContents}) {
      Dims contents;
      for (int64_t index = 0; index < count.value(); ++index) {
        contents.push_back(index == 0 ? start : contents.back() + delta);
      }
      node.set_contents(0, std::move(contents));
    }
  }

  void run(RunContext& node) const override {
    dispatch<kElements>(node.input(0).element(), [&]<typename T>() {
      // Unsigned products wrap, and the sum is in range again.
      using Wide = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;
      const auto start = static_cast<Wide>(*node.input(0).data<T>());
      const auto delta = static_cast<Wide>(*node.input(2).data<T>());
      T* output = node.output(0).data<T>();
      node.team().for_range(node.output(0).size(), 1, [=](int64_t begin, int64_t end) {
        for (int64_t index = begin; index < end; ++index) {
          output[index] = static_cast<T>(start + static_cast<Wide>(index) * delta);
        }
      });
    });
  }

  static constexpr ElementSet kElements = kFloats | kIndices | ElementSet{ElementType::kInt16};

 private:
  static Dim one_integer(const InferContext& node, size_t index) {
    const Dims values = node.integers(index);
    require(values.size() == 1, "input {} should be one number, but holds {}", index,
            values.size());
    return values[0];
  }

  static Dim count_integers(const Dim& start, const Dim& limit, int64_t delta) {
    require(delta != 0, "delta cannot be 0");
    const auto [low, high] = delta > 0 ? std::pair(start, limit) : std::pair(limit, start);
    if (!low.is_known() || !high.is_known()) {
      return ceil_div(max(high - low, 0), std::abs(std::max(delta, -INT64_MAX)));
    }
    if (high.value() <= low.value()) {
      return 0;
    }
    // The distance and the stride may each be too large for a signed integer.
    const uint64_t distance = static_cast<uint64_t>(high.value()) - low.value();
    const uint64_t stride = delta > 0 ? delta : -static_cast<uint64_t>(delta);
    return static_cast<int64_t>(std::min<uint64_t>((distance - 1) / stride + 1, INT64_MAX));
  }

  /// Divides in the elements' own precision, as the standard's definition does.
  static int64_t count_floats(const InferContext& node) {
    const double start = node.constant(0).number();
    const double limit = node.constant(1).number();
    const double delta = node.constant(2).number();
    const double steps = node.input(0).element == ElementType::kFloat32
                             ? static_cast<float>(limit - start) / static_cast<float>(delta)
                             : (limit - start) / delta;
    require(delta != 0 && steps < 0x1p62, "cannot count from {} to {} in steps of {}", start, limit,
            delta);
    return static_cast<int64_t>(std::ceil(std::max(steps, 0.0)));
  }
};

/// Narrow floats count in the type that `stash_type` names.
Values lower_range(Builder& builder, const Node& node) {
  const ElementType element = node.input(0)->type.element;
  if (!kNarrowFloats.has(element)) {
    return {};
  }
  const ElementType wide = element_type_numbered(node.attributes.integer("stash_type", 1));
  if (!kFloats.has(wide)) {
    refuse("stash_type is {}, but the supported types are {}", wide, kFloats);
  }
  const auto widened = [&](size_t index) { return builder.cast(node.input(index), wide); };
  return {builder.cast(builder.add("Range", {widened(0), widened(1), widened(2)}), element)};
}

}  // namespace

OperatorTable generator_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "ConstantOfShape",
       .create = make<ConstantOfShape>,
       .elements = kIndices,
       .sizes_from = {0}},
      {.name = "Range",
       .create = make<Range>,
       .lower = lower_range,
       .inputs = {3, 3},
       .elements = Range::kElements,
       .sizes_from = {0, 1, 2}},
  });
  return kTable;
}

}  // namespace ferrule
