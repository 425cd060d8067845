// Operators that join tensors along an axis, and part them.

#include "ops/movement/parts.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ops/builder.h"
#include "ops/movement/arguments.h"
#include "ops/movement/copy.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

/// Where `length` positions from `first` along an axis lie in a tensor, as rows of a matrix.
Reading part_of(const Shape& whole, size_t axis, int64_t first, int64_t length) {
  const AxisSplit split = split_at(whole, axis);
  return {{split.outer, length * split.inner},
          {{split.length * split.inner, 1}, first * split.inner}};
}

class Concat final : public Operator {
 public:
  explicit Concat(const Attributes& attributes) : axis_(attributes.integer("axis")) {}

  void infer(InferContext& node) const override {
    node.require_same_element(0, node.input_count());
    std::optional<Dims> shape;
    bool all_known = true;
    for (size_t index = 0; index < node.input_count(); ++index) {
      const std::optional<Dims>& part = node.input(index).shape;
      if (!part) {
        all_known = false;
      } else if (shape) {
        append_shape(*shape, *part, resolve_axis(axis_, shape->size()));
      } else {
        shape = part;
      }
    }
    if (!shape) {
      return;
    }
    const size_t axis = resolve_axis(axis_, shape->size());
    if (!all_known) {
      (*shape)[axis] = Dim::unknown();
    }
    node.set_contents(0, joined_contents(node, *shape, axis));
    node.output(0).shape = std::move(shape);
  }

  void run(RunContext& node) const override {
    const Tensor& output = node.output(0);
    const size_t axis = resolve_axis(axis_, output.rank());
    int64_t first = 0;
    for (size_t index = 0; index < node.input_count(); ++index) {
      put_part(node.team(), node.input(index), output, axis, first);
      first += node.input(index).shape()[axis];
    }
  }

 private:
  static std::optional<Dims> joined_contents(const InferContext& node, const Dims& dims,
                                             size_t axis) {
    std::vector<Dims> parts;
    for (size_t index = 0; index < node.input_count(); ++index) {
      std::optional<Dims> part = node.fact(index).integers();
      if (!part) {
        return std::nullopt;
      }
      parts.push_back(std::move(*part));
    }
    const std::optional<Shape> shape = to_shape(dims);
    if (!shape) {
      return std::nullopt;
    }
    Dims contents;
    const int64_t rows = element_count(*shape) > 0 ? split_at(*shape, axis).outer : 0;
    for (int64_t row = 0; row < rows; ++row) {
      for (const Dims& part : parts) {
        const int64_t length = std::ssize(part) / rows;
        std::copy_n(part.begin() + row * length, length, std::back_inserter(contents));
      }
    }
    return contents;
  }

  int64_t axis_;
};

class Split final : public Operator {
 public:
  explicit Split(const Node& node) : axis_(node.attributes.integer("axis", 0)) {
    const int64_t count = std::ssize(node.outputs());
    const int64_t declared = node.attributes.integer("num_outputs", count);
    require(count > 0 && declared == count, "num_outputs is {}, but there are {} outputs", declared,
            count);
  }

  void infer(InferContext& node) const override {
    const Dims& input = node.shape(0);
    const size_t axis = resolve_axis(axis_, input.size());
    const Dims lengths = part_lengths(node, input[axis]);
    for (size_t index = 0; index < lengths.size(); ++index) {
      Dims shape = input;
      shape[axis] = lengths[index];
      node.output(index).shape = std::move(shape);
    }
    const std::optional<Shape> small = shape_of_contents(node, 0);
    if (const std::optional<Shape> known = to_shape(lengths); small && known) {
      int64_t first = 0;
      for (size_t index = 0; index < known->size(); first += (*known)[index++]) {
        node.set_contents(index,
                          part_of(*small, axis, first, (*known)[index]).contents(node.fact(0)));
      }
    }
  }

  void run(RunContext& node) const override {
    const Tensor& input = node.input(0);
    const size_t axis = resolve_axis(axis_, input.rank());
    const Dim even = ceil_div(Dim(input.shape()[axis]), std::max<int64_t>(node.output_count(), 1));
    int64_t first = 0;
    for (size_t index = 0; index < node.output_count(); ++index) {
      if (node.has_output(index)) {
        take_part(node.team(), node.output(index), input, axis, first);
      }
      first += node.has_input(1) ? Indices(node.input(1))[index] : even.value();
    }
  }

 private:
  static Dims part_lengths(const InferContext& node, const Dim& size) {
    const auto count = static_cast<int64_t>(node.output_count());
    Dims lengths(count);
    if (!node.has_input(1)) {
      std::ranges::fill(lengths, ceil_div(size, count));
      lengths.back() = size - lengths.front() * (count - 1);
      require(!lengths.back().is_known() || lengths.back().value() >= 0,
              "cannot split a size of {} into {} parts of which only the last is smaller", size,
              count);
      return lengths;
    }
    node.require_element(1, kIndices);
    if (!integers_if_known(node, 1)) {
      std::ranges::generate(lengths, Dim::unknown);
      return lengths;
    }
    lengths = sizes_or_symbols(node, 1);
    require(std::ssize(lengths) == count, "lengths {} do not fit {} outputs", lengths, count);
    Dim total = 0;
    for (const Dim& length : lengths) {
      total = total + length;
    }
    const bool overflowed = !total.is_known() && to_shape(lengths);
    require(compatible(total, size) && !overflowed, "lengths {} do not add up to {}", lengths,
            size);
    return lengths;
  }

  int64_t axis_;
};

Values lower_split(Builder& builder, const Node& node) {
  const bool has_lengths = node.input(1) != nullptr || !node.attributes.integers("split").empty();
  if (has_lengths || node.opset >= 18) {
    return attributes_to_inputs(builder, node, 13, {"split"});
  }
  const size_t count = node.outputs().size();
  return builder.add(
      "Split", {node.input(0)},
      {{"axis", node.attributes.integer("axis", 0)}, {"num_outputs", static_cast<int64_t>(count)}},
      count);
}

}  // namespace

void append_shape(Dims& whole, const Dims& part, size_t axis) {
  bool fits = whole.size() == part.size();
  for (size_t other = 0; fits && other < part.size(); ++other) {
    fits = other == axis || compatible(whole[other], part[other]);
  }
  require(fits, "cannot join shapes {} and {} along axis {}", whole, part, axis);
  for (size_t other = 0; other < part.size(); ++other) {
    if (other == axis) {
      whole[other] = whole[other] + part[other];
    } else if (part[other].is_known()) {
      whole[other] = part[other];
    }
  }
}

void put_part(Team& team, const Tensor& part, const Tensor& whole, size_t axis, int64_t first) {
  const Reading place = part_of(whole.shape(), axis, first, part.shape()[axis]);
  copy_box(team, place.shape, part, {{place.shape[1], 1}}, whole, place.from);
}

void take_part(Team& team, const Tensor& part, const Tensor& whole, size_t axis, int64_t first) {
  part_of(whole.shape(), axis, first, part.shape()[axis]).copy(team, whole, part);
}

OperatorTable part_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "Concat",
       .create = make<Concat>,
       .inputs = {1, kAnyNumber},
       .elements = kAnyElement},
      {.name = "Split",
       .create = make<Split>,
       .lower = lower_split,
       .inputs = {1, 2},
       .most_outputs = kAnyNumber,
       .elements = kAnyElement,
       .sizes_from = {1}},
  });
  return kTable;
}

}  // namespace ferrule
