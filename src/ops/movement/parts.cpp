// Operators that join tensors along an axis, and part them.

#include "ops/movement/parts.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ops/builder.h"
#include "ops/movement/arguments.h"
#include "ops/movement/copy.h"
#include "ops/operator.h"
#include "support/integers.h"

namespace ferrule {
namespace {

/// Where `length` positions from `first` along an axis lie in a tensor, as rows of a matrix.
Reading part_of(const Shape& whole, size_t axis, int64_t first, int64_t length) {
  const AxisSplit split = split_at(whole, axis);
  return {{split.outer, length * split.inner},
          {{split.length * split.inner, 1}, first * split.inner}};
}

/// Makes `whole` longer by `part` along an axis. Throws unless they agree on the other axes.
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

/// Copies `part` into `whole`, where it begins at `first` along the axis, unless it was made there.
void write_part(Team& team, const Tensor& part, const Tensor& whole, size_t axis, int64_t first) {
  const Reading place = part_of(whole.shape(), axis, first, part.shape()[axis]);
  if (part.raw() != whole.raw() + place.from.offset * element_size(whole.element())) {
    copy_box(team, place.shape, part, {{place.shape[1], 1}}, whole, place.from);
  }
}

/// The reverse of `write_part`.
void read_part(Team& team, const Tensor& part, const Tensor& whole, size_t axis, int64_t first) {
  part_of(whole.shape(), axis, first, part.shape()[axis]).copy(team, whole, part);
}

/// Copied string elements still point at the text of their source, which may not last as long.
Tensor with_own_text(const Tensor& tensor) {
  return tensor.element() == ElementType::kString ? tensor.clone() : tensor;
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
      write_part(node.team(), node.input(index), output, axis, first);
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
    const int64_t even = ceil_div(input.shape()[axis], static_cast<int64_t>(node.output_count()));
    int64_t first = 0;
    for (size_t index = 0; index < node.output_count(); ++index) {
      if (node.has_output(index)) {
        read_part(node.team(), node.output(index), input, axis, first);
      }
      first += node.has_input(1) ? Indices(node.input(1))[index] : even;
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

Tensor concatenate(Team& team, std::span<const Tensor> parts, int64_t axis) {
  require(!parts.empty(), "there are no tensors to join");
  Dims dims = to_dims(parts[0].shape());
  const size_t resolved = resolve_axis(axis, dims.size());
  for (const Tensor& part : parts.subspan(1)) {
    require(part.element() == parts[0].element(), "cannot join tensors of {} and {}",
            parts[0].element(), part.element());
    append_shape(dims, to_dims(part.shape()), resolved);
  }
  std::optional<Shape> shape = to_shape(dims);
  if (!shape) {
    fail(ErrorCode::kInvalidArgument, "the joined tensors are too large");
  }
  const Tensor whole(parts[0].element(), std::move(*shape));
  int64_t first = 0;
  for (const Tensor& part : parts) {
    write_part(team, part, whole, resolved, first);
    first += part.shape()[resolved];
  }
  return with_own_text(whole);
}

Tensor stack(Team& team, std::span<const Tensor> parts, int64_t axis) {
  std::vector<Tensor> raised;
  for (const Tensor& part : parts) {
    Shape shape = part.shape();
    require(shape == parts[0].shape(), "cannot stack shapes {} and {}", parts[0].shape(), shape);
    shape.insert(resolve_axis(axis, shape.size() + 1), 1);
    raised.push_back(part.reshaped(std::move(shape)));
  }
  return concatenate(team, raised, axis);
}

Tensor take_part(Team& team, const Tensor& whole, size_t axis, int64_t first, int64_t length) {
  Shape shape = whole.shape();
  shape[axis] = length;
  const Tensor part(whole.element(), std::move(shape));
  read_part(team, part, whole, axis, first);
  return with_own_text(part);
}

Tensor take_item(Team& team, const Tensor& whole, size_t axis, int64_t position) {
  Shape shape = whole.shape();
  shape.erase(axis);
  return take_part(team, whole, axis, position, 1).reshaped(std::move(shape));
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
