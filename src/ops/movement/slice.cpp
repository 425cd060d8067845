// Slice: a start, an end and a step along some axes.

#include <algorithm>
#include <array>

#include "ops/builder.h"
#include "ops/movement/arguments.h"
#include "ops/movement/copy.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

/// Exporters write "to the end" as a huge integer. Nearer bounds can be subtracted safely.
constexpr int64_t kBeyondAnySize = int64_t{1} << 61;

/// The position that a start or an end stands for, or nothing if its sign is unknown. One that
/// counts from the end is at least `lowest`.
std::optional<Dim> position_of(const Dim& bound, const Dim& size, int64_t lowest) {
  if (bound.is_known() && bound.value() >= kBeyondAnySize) {
    return size;
  }
  if (bound.is_known() && bound.value() <= -kBeyondAnySize) {
    return lowest;
  }
  if (bound.is_non_negative()) {
    return bound;
  }
  // A difference that could not be worked out is a fresh symbol, which proves nothing.
  const Dim from_last = Dim(-1) - bound;
  if (from_last.is_non_negative() && from_last + bound == -1) {
    return max(bound + size, lowest);
  }
  return std::nullopt;
}

/// What a slice takes of one axis.
struct Cut {
  Dim first;
  Dim length;
};

Cut cut_axis(const Dim& size, const Dim& start, const Dim& end, int64_t step) {
  require(step != 0, "a step cannot be 0");
  const std::optional<Dim> from = position_of(start, size, 0);
  const std::optional<Dim> to = position_of(end, size, step > 0 ? 0 : -1);
  if (!from || !to) {
    return {Dim::unknown(), Dim::unknown()};
  }
  if (step > 0) {
    return {*from, ceil_div(max(min(*to, size) - *from, 0), step)};
  }
  const Dim first = start == -1 ? size - 1 : min(*from, size - 1);
  return {first, ceil_div(max(first - *to, 0), -std::max(step, -INT64_MAX))};
}

/// The inputs after the first, with the defaults filled in.
struct Bounds {
  Shape starts;
  Shape ends;
  Shape axes;
  Shape steps;
};

Reading slice_of(const Shape& input, const Bounds& bounds) {
  Reading reading{input, {dense_strides(input)}};
  for (size_t index = 0; index < bounds.axes.size(); ++index) {
    const size_t axis = resolve_axis(bounds.axes[index], input.size());
    const int64_t step = bounds.steps[index];
    const Cut cut = cut_axis(input[axis], bounds.starts[index], bounds.ends[index], step);
    const int64_t length = cut.length.value();
    reading.shape[axis] = length;
    // An unused start or step may be large enough to overflow.
    reading.from.offset += length > 0 ? cut.first.value() * reading.from.strides[axis] : 0;
    reading.from.strides[axis] *= length > 1 ? step : 1;
  }
  return reading;
}

class Slice final : public Operator {
 public:
  void infer(InferContext& node) const override {
    const Dims& input = node.shape(0);
    const Shape axes = axes_of(node, input.size());
    Dims shape = input;
    const std::optional<Dims> starts = integers_if_known(node, 1);
    const std::optional<Dims> ends = integers_if_known(node, 2);
    const std::optional<Dims> steps =
        node.has_input(4) ? integers_if_known(node, 4) : Dims(axes.size(), 1);
    for (const std::optional<Dims>* list : {&starts, &ends, &steps}) {
      require(!*list || (*list)->size() == axes.size(),
              "starts, ends, axes and steps should have one length, but have {} and {}",
              axes.size(), *list ? (*list)->size() : 0);
    }
    for (size_t index = 0; index < axes.size(); ++index) {
      Dim& size = shape[axes[index]];
      size = starts && ends && steps && (*steps)[index].is_known()
                 ? cut_axis(size, (*starts)[index], (*ends)[index], (*steps)[index].value()).length
                 : Dim::unknown();
    }
    node.output(0).shape = std::move(shape);
    if (const std::optional<Shape> small = shape_of_contents(node, 0)) {
      const Bounds bounds{node.known_integers(1), node.known_integers(2), axes,
                          node.has_input(4) ? node.known_integers(4) : Shape(axes.size(), 1)};
      node.set_contents(0, slice_of(*small, bounds).contents(node.fact(0)));
    }
  }

  void run(RunContext& node) const override {
    const auto count = static_cast<size_t>(node.input(1).size());
    const Bounds bounds{node.input(1).integers(), node.input(2).integers(),
                        node.has_input(3) ? node.input(3).integers() : first_axes(count),
                        node.has_input(4) ? node.input(4).integers() : Shape(count, 1)};
    slice_of(node.input(0).shape(), bounds).copy(node.team(), node.input(0), node.output(0));
  }

 private:
  /// Leaves the output with the input's rank if the axes are not known yet.
  static Shape axes_of(InferContext& node, size_t rank) {
    try {
      if (node.has_input(3)) {
        return distinct_axes(node.known_integers(3), rank);
      }
      const Dim count = product(node.shape(1));
      if (!count.is_known()) {
        throw NotKnownYet();
      }
      require(count.value() <= static_cast<int64_t>(rank), "{} starts are too many for rank {}",
              count, rank);
      return first_axes(count.value());
    } catch (const NotKnownYet&) {
      node.output(0).shape = unknown_dims(rank);
      throw;
    }
  }
};

Values lower_slice(Builder& builder, const Node& node) {
  return attributes_to_inputs(builder, node, 10, {"starts", "ends", "axes"});
}

}  // namespace

OperatorTable slice_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "Slice",
       .create = make<Slice>,
       .lower = lower_slice,
       .inputs = {1, 5},
       .elements = kAnyElement,
       .sizes_from = {1, 2, 3, 4}},
  });
  return kTable;
}

}  // namespace ferrule
