// Operators that add or remove a border.

#include <algorithm>
#include <array>
#include <utility>

#include "ops/builder.h"
#include "ops/movement/arguments.h"
#include "ops/movement/copy.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

enum class Border { kConstant, kReflect, kEdge, kWrap };

/// Copies what is kept of the input into the output, and then grows that box one axis at a time
/// until it is the whole output.
class Padder {
 public:
  Padder(Team& team, const Tensor& output, Border border, const Tensor& value)
      : team_(team), output_(output), border_(border), value_(value) {}

  /// `before` has the padding ahead of each axis, which is negative where the input is cropped.
  void pad(const Tensor& input, const Shape& before) {
    const Shape& shape = output_.shape();
    Strided from{dense_strides(input.shape())};
    done_ = {dense_strides(shape)};
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const int64_t skipped = std::max<int64_t>(-before[axis], 0);
      const int64_t added = std::max<int64_t>(before[axis], 0);
      box_.push_back(std::min(input.shape()[axis] - skipped, shape[axis] - added));
      if (box_.back() <= 0) {
        return fill_all(team_, value_, output_);
      }
      from.offset += skipped * from.strides[axis];
      done_.offset += added * done_.strides[axis];
    }
    copy_box(team_, box_, input, from, output_, done_);
    for (size_t axis = shape.size(); axis-- > 0;) {
      const int64_t added = std::max<int64_t>(before[axis], 0);
      extend(axis, done_, shape[axis] - added - box_[axis]);
      extend(axis, mirrored(done_, axis, box_[axis]), added);
      done_.offset -= added * done_.strides[axis];
      box_[axis] = shape[axis];
    }
  }

 private:
  /// The same `length` elements along an axis, from the last to the first.
  static Strided mirrored(Strided box, size_t axis, int64_t length) {
    box.offset += (length - 1) * box.strides[axis];
    box.strides[axis] *= -1;
    return box;
  }

  /// Writes `count` elements past the end of the box along an axis. A border that is wider than
  /// the box repeats, so each round copies from all that the earlier ones wrote.
  void extend(size_t axis, const Strided& start, int64_t count) const {
    const int64_t stride = start.strides[axis];
    const int64_t end = box_[axis] + count;
    Shape part = box_;
    for (int64_t length = box_[axis]; length < end; length += part[axis]) {
      const Strided to{start.strides, start.offset + length * stride};
      Strided from = start;
      part[axis] = end - length;
      if (border_ == Border::kConstant) {
        fill_box(team_, part, value_, output_, to);
        continue;
      }
      if (border_ == Border::kEdge || length == 1) {
        from.offset += (length - 1) * stride;
        from.strides[axis] = 0;
      } else if (border_ == Border::kReflect) {
        part[axis] = std::min(part[axis], length - 1);
        from = mirrored(start, axis, length - 1);
      } else {
        part[axis] = std::min(part[axis], length);
      }
      copy_box(team_, part, output_, from, output_, to);
    }
  }

  Team& team_;
  const Tensor& output_;
  Border border_;
  const Tensor& value_;
  Shape box_;  // The part of the output that is written, which lies at `done_`.
  Strided done_;
};

class Pad final : public Operator {
 public:
  explicit Pad(const Attributes& attributes)
      : border_(attributes.choice<Border>("mode", {"constant", "reflect", "edge", "wrap"})) {}

  void infer(InferContext& node) const override {
    check_value(node);
    Dims shape = node.shape(0);
    if (node.has_input(3) && !node.fact(3).constant) {
      node.output(0).shape = unknown_dims(shape.size());
    }
    const Shape axes = node.has_input(3) ? distinct_axes(node.known_integers(3), shape.size())
                                         : first_axes(shape.size());
    const std::optional<Dims> pads = integers_if_known(node, 1);
    require(!pads || pads->size() == 2 * axes.size(), "expected {} pads, two for each axis, got {}",
            2 * axes.size(), pads ? pads->size() : 0);
    for (size_t index = 0; index < axes.size(); ++index) {
      Dim& size = shape[axes[index]];
      size = pads ? size + (*pads)[index] + (*pads)[index + axes.size()] : Dim::unknown();
    }
    const Dim count = product(shape);
    if (border_ != Border::kConstant && pads && count.is_known() && count.value() > 0) {
      check_remainder(node.shape(0), axes, *pads);
    }
    node.output(0).shape = std::move(shape);
  }

  void run(RunContext& node) const override {
    const Tensor& input = node.input(0);
    const Shape axes = node.has_input(3) ? node.input(3).integers() : first_axes(input.rank());
    const Shape pads = node.input(1).integers();
    Shape before(input.rank());
    for (size_t index = 0; index < axes.size(); ++index) {
      before[resolve_axis(axes[index], input.rank())] = std::max(pads[index], -INT64_MAX);
    }
    const bool has_value = node.has_input(2) && node.input(2).size() > 0;
    const Tensor value = has_value ? node.input(2) : zero_of(input.element());
    Padder(node.team(), node.output(0), border_, value).pad(input, before);
  }

 private:
  /// Negative pads crop, and a border that repeats the input needs some of it.
  static void check_remainder(const Dims& input, const Shape& axes, const Dims& pads) {
    for (size_t index = 0; index < axes.size(); ++index) {
      Dim left = input[axes[index]];
      for (const Dim& pad : {pads[index], pads[index + axes.size()]}) {
        left = pad.is_known() && pad.value() < 0 ? left + pad : left;
      }
      require(!left.is_known() || left.value() > 0,
              "nothing is left of axis {} of shape {} to make a border from", axes[index], input);
    }
  }

  /// Some exporters leave the value out by giving an empty tensor.
  static void check_value(const InferContext& node) {
    if (!node.has_input(2)) {
      return;
    }
    const Type& value = node.input(2);
    require(value.element == node.input(0).element, "cannot pad {} with a value of {}",
            node.input(0).element, value.element);
    if (value.shape) {
      const Dim count = product(*value.shape);
      require(!count.is_known() || count.value() <= 1,
              "expected one value to pad with, got shape {}", *value.shape);
    }
  }

  Border border_;
};

class CenterCropPad final : public Operator {
 public:
  explicit CenterCropPad(const Attributes& attributes) : axes_(attributes.integers("axes")) {}

  void infer(InferContext& node) const override {
    Dims shape = node.shape(0);
    const Shape axes =
        axes_.empty() ? first_axes(shape.size()) : distinct_axes(axes_, shape.size());
    const Dims sizes = sizes_or_symbols(node, 1);
    require(sizes.size() == axes.size(), "sizes {} do not fit axes {}", sizes, axes);
    for (size_t index = 0; index < axes.size(); ++index) {
      shape[axes[index]] = sizes[index];
    }
    node.output(0).shape = std::move(shape);
  }

  void run(RunContext& node) const override {
    const Tensor& input = node.input(0);
    const Tensor& output = node.output(0);
    Shape before;
    for (size_t axis = 0; axis < input.rank(); ++axis) {
      before.push_back((output.shape()[axis] - input.shape()[axis]) / 2);
    }
    const Tensor zero = zero_of(input.element());
    Padder(node.team(), output, Border::kConstant, zero).pad(input, before);
  }

 private:
  Shape axes_;
};

Values lower_pad(Builder& builder, const Node& node) {
  return attributes_to_inputs(builder, node, 11, {"pads", "value"});
}

}  // namespace

OperatorTable pad_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "Pad",
       .create = make<Pad>,
       .lower = lower_pad,
       .inputs = {1, 4},
       .elements = kAnyElement,
       .sizes_from = {1, 3}},
      {.name = "CenterCropPad",
       .create = make<CenterCropPad>,
       .inputs = {2, 2},
       .elements = kAnyElement,
       .sizes_from = {1}},
  });
  return kTable;
}

}  // namespace ferrule
