// Operators that give the same elements another shape.

#include <algorithm>
#include <array>

#include "ops/builder.h"
#include "ops/movement/arguments.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

/// The planner makes these free by letting the output share the input's memory. The kernel is for
/// when it cannot.
class View : public Operator {
 public:
  void infer(InferContext& node) const final {
    node.output(0).shape = new_shape(node);
    node.set_contents(0, node.fact(0).integers());
  }

  void run(RunContext& node) const final {
    std::copy_n(node.input(0).raw(), node.input(0).bytes(), node.output(0).raw());
  }

 private:
  virtual Dims new_shape(const InferContext& node) const = 0;
};

/// Marks each of the axes, which must be distinct.
std::vector<bool> mark_axes(const Shape& axes, size_t rank) {
  std::vector<bool> marked(rank);
  for (const int64_t axis : distinct_axes(axes, rank)) {
    marked[axis] = true;
  }
  return marked;
}

class Reshape final : public View {
 public:
  explicit Reshape(const Attributes& attributes) : allow_zero_(attributes.flag("allowzero")) {}

 private:
  Dims new_shape(const InferContext& node) const override {
    if (!node.fact(1).integers()) {
      const Dim& length = node.shape(1, 1)[0];
      return length.is_known() ? unknown_dims(length.value()) : throw NotKnownYet();
    }
    const Dims wanted = node.integers(1);
    if (!node.input(0).shape) {
      return without_input(wanted);
    }
    const Dims& input = node.shape(0);
    Dims shape = wanted;
    std::optional<size_t> left_over;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == -1) {
        require(!left_over, "the new shape {} has more than one -1", wanted);
        left_over = axis;
        shape[axis] = 1;
      } else if (shape[axis] == 0 && !allow_zero_) {
        require(axis < input.size(), "cannot reshape {} to {}", input, wanted);
        shape[axis] = input[axis];
      } else if (!shape[axis].is_known() && !shape[axis].is_non_negative()) {
        return unknown_dims(shape.size());  // It could turn out to be -1.
      } else if (may_copy_another_size(wanted, axis, input)) {
        shape[axis] = Dim::unknown();
      }
    }
    if (left_over) {
      const Dim rest = product(shape);
      require(!rest.is_known() || rest.value() > 0, "cannot reshape {} to {}", input, wanted);
      shape[*left_over] = size_left_over(input, shape);
    }
    require(compatible(product(shape), product(input)), "cannot reshape {} to {}", input, wanted);
    return shape;
  }

  /// Whether a symbolic size could turn out to be 0, and so mean something other than itself.
  bool may_copy_another_size(const Dims& wanted, size_t axis, const Dims& input) const {
    const auto is_positive = [](const Dim& size) { return (size - 1).is_non_negative(); };
    if (allow_zero_ || axis >= input.size() || wanted[axis].is_known() ||
        is_positive(wanted[axis]) || wanted[axis] == input[axis]) {
      return false;
    }
    // Where the sizes that change multiply to the same, a 0 here is a 0 among those of the input.
    // That is harmless if it can only be at this axis, or if nothing else can empty the result.
    Dims changed_input = input;
    Dims changed = wanted;
    for (size_t kept = 0; kept < std::min(input.size(), wanted.size()); ++kept) {
      if (input[kept] == wanted[kept]) {
        changed_input[kept] = changed[kept] = 1;
      }
    }
    const auto positive_elsewhere = [&](Dims sizes) {
      sizes[axis] = 1;
      return std::ranges::all_of(sizes, is_positive);
    };
    return product(changed) != product(changed_input) ||
           !(positive_elsewhere(changed_input) || positive_elsewhere(wanted));
  }

  Dims without_input(Dims wanted) const {
    for (Dim& size : wanted) {
      const bool literal = size.is_known() && (size.value() > 0 || (size == 0 && allow_zero_));
      size = literal ? size : Dim::unknown();
    }
    return wanted;
  }

  /// Cancels equal dimensions before dividing, which keeps a symbolic quotient simple.
  static Dim size_left_over(Dims input, const Dims& others) {
    Dim divisor = 1;
    for (const Dim& size : others) {
      if (const auto match = std::ranges::find(input, size); match != input.end()) {
        input.erase(match);
      } else {
        divisor = divisor * size;
      }
    }
    return floor_div(product(input), divisor);
  }

  bool allow_zero_;
};

class Flatten final : public View {
 public:
  explicit Flatten(const Attributes& attributes) : axis_(attributes.integer("axis", 1)) {}

 private:
  Dims new_shape(const InferContext& node) const override {
    if (!node.input(0).shape) {
      return unknown_dims(2);
    }
    const std::span<const Dim> input = node.shape(0);
    const bool at_end = axis_ == std::ssize(input);
    const size_t axis = at_end ? input.size() : resolve_axis(axis_, input.size());
    return {product(input.first(axis)), product(input.subspan(axis))};
  }

  int64_t axis_;
};

class Squeeze final : public View {
  Dims new_shape(const InferContext& node) const override {
    const Dims& input = node.shape(0);
    const Shape axes = node.has_input(1) ? node.known_integers(1) : Shape();
    const std::vector<bool> named = mark_axes(axes, input.size());
    Dims shape;
    for (size_t axis = 0; axis < input.size(); ++axis) {
      if (axes.empty() && !input[axis].is_known()) {
        throw NotKnownYet();
      }
      if (named[axis]) {
        require(compatible(input[axis], 1), "cannot squeeze axis {} of shape {}", axis, input);
      } else if (!axes.empty() || input[axis] != 1) {
        shape.push_back(input[axis]);
      }
    }
    return shape;
  }
};

class Unsqueeze final : public View {
  Dims new_shape(const InferContext& node) const override {
    const Dims& input = node.shape(0);
    const Shape axes = node.known_integers(1);
    Dims shape;
    auto next = input.begin();
    for (const bool is_new : mark_axes(axes, input.size() + axes.size())) {
      shape.push_back(is_new ? 1 : *next++);
    }
    return shape;
  }
};

Values lower_axes(Builder& builder, const Node& node) {
  return attributes_to_inputs(builder, node, 13, {"axes"});
}

Values lower_identity(Builder& /*builder*/, const Node& node) {
  return {node.input(0)};
}

}  // namespace

OperatorTable view_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "Identity", .lower = lower_identity, .elements = kAnyElement},
      {.name = "Reshape",
       .create = make<Reshape>,
       .inputs = {2, 2},
       .elements = kAnyElement,
       .sizes_from = {1},
       .traits = kView},
      {.name = "Flatten", .create = make<Flatten>, .elements = kAnyElement, .traits = kView},
      {.name = "Squeeze",
       .create = make<Squeeze>,
       .lower = lower_axes,
       .inputs = {1, 2},
       .elements = kAnyElement,
       .sizes_from = {1},
       .traits = kView},
      {.name = "Unsqueeze",
       .create = make<Unsqueeze>,
       .lower = lower_axes,
       .inputs = {1, 2},
       .elements = kAnyElement,
       .sizes_from = {1},
       .traits = kView},
  });
  return kTable;
}

}  // namespace ferrule
