// Operators that reorder or repeat all of their input's elements.

#include <algorithm>
#include <array>

#include "ops/movement/arguments.h"
#include "ops/movement/copy.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

/// An operator whose reading of its input follows from the shapes alone.
class Rearrangement : public Operator {
 public:
  void infer(InferContext& node) const final {
    const Dims shape = new_shape(node);
    node.output(0).shape = shape;
    if (const std::optional<Shape> input = shape_of_contents(node, 0)) {
      if (const std::optional<Shape> output = to_shape(shape);
          output && element_count(*input) > 0) {
        node.set_contents(0, reading(*input, *output).contents(node.fact(0)));
      }
    }
  }

  void run(RunContext& node) const final {
    reading(node.input(0).shape(), node.output(0).shape())
        .copy(node.team(), node.input(0), node.output(0));
  }

 private:
  virtual Dims new_shape(const InferContext& node) const = 0;

  /// The input is not empty.
  virtual Reading reading(const Shape& input, const Shape& output) const = 0;
};

Reading permuted(const Shape& shape, const Shape& order) {
  const Shape strides = dense_strides(shape);
  Reading reading;
  for (const int64_t axis : order) {
    reading.shape.push_back(shape[axis]);
    reading.from.strides.push_back(strides[axis]);
  }
  return reading;
}

class Transpose final : public Rearrangement {
 public:
  explicit Transpose(const Attributes& attributes) : order_(attributes.integers("perm")) {
    require(order_.size() <= kMostDimensions &&
                std::ranges::is_permutation(order_, first_axes(order_.size())),
            "perm {} should name each axis once, from 0", order_);
  }

 private:
  Dims new_shape(const InferContext& node) const override {
    if (!node.input(0).shape && !order_.empty()) {
      return unknown_dims(order_.size());
    }
    const Dims& input = node.shape(0);
    require(order_.empty() || order_.size() == input.size(), "perm {} does not fit shape {}",
            order_, input);
    Dims shape;
    for (const int64_t axis : order(input.size())) {
      shape.push_back(input[axis]);
    }
    return shape;
  }

  Reading reading(const Shape& input, const Shape& /*output*/) const override {
    return permuted(input, order(input.size()));
  }

  Shape order(size_t rank) const {
    if (!order_.empty()) {
      return order_;
    }
    Shape reversed = first_axes(rank);
    std::ranges::reverse(reversed);
    return reversed;
  }

  Shape order_;
};

class Expand final : public Rearrangement {
  Dims new_shape(const InferContext& node) const override {
    return broadcast(node.shape(0), sizes_or_symbols(node, 1));
  }

  Reading reading(const Shape& input, const Shape& output) const override {
    return {output, {broadcast_strides(input, output.size())}};
  }
};

class Tile final : public Rearrangement {
  Dims new_shape(const InferContext& node) const override {
    Dims shape = sizes_or_symbols(node, 1);
    if (!node.input(0).shape) {
      return unknown_dims(shape.size());
    }
    const Dims& input = node.shape(0);
    require(shape.size() == input.size(), "repeats {} do not fit shape {}", shape, input);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      shape[axis] = shape[axis] * input[axis];
    }
    return shape;
  }

  Reading reading(const Shape& input, const Shape& output) const override {
    const Shape strides = dense_strides(input);
    Reading reading;
    const auto add_axis = [&](int64_t length, int64_t stride) {
      if (length != 1) {
        reading.shape.push_back(length);
        reading.from.strides.push_back(stride);
      }
    };
    for (size_t axis = 0; axis < input.size(); ++axis) {
      add_axis(output[axis] / input[axis], 0);
      add_axis(input[axis], strides[axis]);
    }
    return reading;
  }
};

/// Moves square blocks of pixels into the channels, or back.
class BlockShuffle : public Rearrangement {
 public:
  explicit BlockShuffle(const Attributes& attributes)
      : block_(attributes.integer("blocksize")),
        mode_(attributes.choice<Mode>("mode", {"DCR", "CRD"})) {
    require(block_ > 0 && block_ <= INT32_MAX, "blocksize {} is out of range", block_);
  }

 protected:
  /// Whether the channel or the place in the block changes fastest along the deep side's channels.
  enum class Mode { kChannelFastest, kPlaceFastest };

  static Dims image_shape(const InferContext& node) {
    return node.input(0).shape ? node.shape(0, 4) : unknown_dims(4);
  }

  Dim divided(const Dims& input, size_t axis, int64_t divisor) const {
    require(!input[axis].is_known() || input[axis].value() % divisor == 0,
            "blocksize {} needs axis {} of shape {} to be a multiple of {}", block_, axis, input,
            divisor);
    return floor_div(input[axis], divisor);
  }

  int64_t block_;
  Mode mode_;
};

class DepthToSpace final : public BlockShuffle {
 public:
  using BlockShuffle::BlockShuffle;

 private:
  Dims new_shape(const InferContext& node) const override {
    const Dims input = image_shape(node);
    return {input[0], divided(input, 1, block_ * block_), input[2] * block_, input[3] * block_};
  }

  Reading reading(const Shape& input, const Shape& output) const override {
    return mode_ == Mode::kChannelFastest
               ? permuted({input[0], block_, block_, output[1], input[2], input[3]},
                          {0, 3, 4, 1, 5, 2})
               : permuted({input[0], output[1], block_, block_, input[2], input[3]},
                          {0, 1, 4, 2, 5, 3});
  }
};

class SpaceToDepth final : public BlockShuffle {
 public:
  using BlockShuffle::BlockShuffle;

 private:
  Dims new_shape(const InferContext& node) const override {
    const Dims input = image_shape(node);
    return {input[0], input[1] * (block_ * block_), divided(input, 2, block_),
            divided(input, 3, block_)};
  }

  Reading reading(const Shape& input, const Shape& output) const override {
    return permuted(
        {input[0], input[1], output[2], block_, output[3], block_},
        mode_ == Mode::kChannelFastest ? Shape{0, 3, 5, 1, 2, 4} : Shape{0, 1, 3, 5, 2, 4});
  }
};

}  // namespace

OperatorTable rearranging_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "Transpose", .create = make<Transpose>, .elements = kAnyElement},
      {.name = "Expand",
       .create = make<Expand>,
       .inputs = {2, 2},
       .elements = kAnyElement,
       .sizes_from = {1}},
      {.name = "Tile",
       .create = make<Tile>,
       .inputs = {2, 2},
       .elements = kAnyElement,
       .sizes_from = {1}},
      {.name = "DepthToSpace", .create = make<DepthToSpace>, .elements = kAnyElement},
      {.name = "SpaceToDepth", .create = make<SpaceToDepth>, .elements = kAnyElement},
  });
  return kTable;
}

}  // namespace ferrule
