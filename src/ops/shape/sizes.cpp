// Operators that tell the sizes of a tensor.

#include <algorithm>
#include <array>
#include <utility>

#include "ops/operator.h"

namespace ferrule {
namespace {

class ShapeOf final : public Operator {
 public:
  explicit ShapeOf(const Attributes& attributes)
      : start_(attributes.integer("start", 0)), end_(attributes.integer("end", INT64_MAX)) {}

  void infer(InferContext& node) const override {
    node.output(0).element = ElementType::kInt64;
    if (!node.input(0).shape) {
      node.output(0).shape = unknown_dims(1);
    }
    const Dims& input = node.shape(0);
    const auto [first, last] = axes(std::ssize(input));
    node.output(0).shape = Dims{last - first};
    node.set_contents(0, Dims(input.begin() + first, input.begin() + last));
  }

  void run(RunContext& node) const override {
    const Shape& input = node.input(0).shape();
    const auto [first, last] = axes(std::ssize(input));
    std::ranges::copy(input.range(first, last), node.output(0).data<int64_t>());
  }

 private:
  std::pair<int64_t, int64_t> axes(int64_t rank) const {
    const auto clamped = [&](int64_t axis) {
      return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
    };
    return {clamped(start_), std::max(clamped(start_), clamped(end_))};
  }

  int64_t start_;
  int64_t end_;
};

class Size final : public Operator {
 public:
  void infer(InferContext& node) const override {
    node.output(0) = {ElementType::kInt64, Dims()};
    node.set_contents(0, Dims{product(node.shape(0))});
  }

  void run(RunContext& node) const override {
    *node.output(0).data<int64_t>() = node.input(0).size();
  }
};

}  // namespace

OperatorTable size_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "Shape",
       .create = make<ShapeOf>,
       .elements = kAnyElement,
       .traits = kReadsOnlyShapes},
      {.name = "Size", .create = make<Size>, .elements = kAnyElement, .traits = kReadsOnlyShapes},
  });
  return kTable;
}

}  // namespace ferrule
