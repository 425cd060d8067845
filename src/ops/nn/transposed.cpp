// Operators that spread each element over a window: the transposes of convolution and pooling.

#include <algorithm>
#include <array>

#include "ops/builder.h"
#include "ops/linear/product.h"
#include "ops/nn/image.h"
#include "ops/nn/patches.h"
#include "ops/nn/window.h"
#include "ops/operator.h"
#include "ops/retype.h"

namespace ferrule {
namespace {

/// Sets each of `count` planes to its bias, if there is any, plus its matrix of patches.
template <typename T>
void fold(Team& team, const Patches& patches, int64_t count, const T* matrices, const T* bias,
          T* planes) {
  const int64_t matrix_size = patches.taps() * patches.positions();
  team.for_range(count, matrix_size + patches.plane_size(), [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      T* plane = planes + index * patches.plane_size();
      std::fill_n(plane, patches.plane_size(), bias != nullptr ? bias[index] : T(0));
      patches.add_to_plane(matrices + index * matrix_size, plane);
    }
  });
}

/// The weights have shape [input channels, output channels / groups, kernel sizes...].
class ConvTranspose final : public Operator {
 public:
  explicit ConvTranspose(const Attributes& attributes)
      : window_(attributes), groups_(positive_integer(attributes, "group", 1)) {}

  void infer(InferContext& node) const override {
    node.require_same_element(0, 3);
    const Dims& weights = image_shape(node, 1);
    const Dims image = node.input(0).shape ? image_shape(node, 0) : unknown_dims(weights.size());
    require(compatible(image[1], weights[0]) && may_divide(weights[0], groups_),
            "weights of shape {} in {} groups do not fit an input of shape {}", weights, groups_,
            image);
    const Dim channels = weights[1] * groups_;
    node.output(0).shape = image_dims(
        image[0], channels, window_.output_sizes(spatial_sizes(image), spatial_sizes(weights)));
    require_per_channel(node, 2, channels);
  }

  void run(RunContext& node) const override {
    dispatch<kFloats>(node.input(0).element(), [&]<typename T>() { run_as<T>(node); });
  }

  double flops(const InferContext& node) const override {
    return 2.0 * product(node.shape(0)).value() *
           product(std::span(node.shape(1)).subspan(1)).value();
  }

 private:
  template <typename T>
  void run_as(RunContext& node) const {
    const Tensor& x = node.input(0);
    const Tensor& weights = node.input(1);
    const Tensor& y = node.output(0);
    const Patches patches(window_.resolve(spatial_sizes(x), spatial_sizes(weights)));
    const int64_t channels = y.shape()[1];
    const Tensor matrices(x.element(), {channels, patches.taps(), patches.positions()});
    const ProductSize size = {channels / groups_ * patches.taps(), x.shape()[1] / groups_,
                              patches.positions()};
    for (int64_t image = 0; image < x.shape()[0]; ++image) {
      for_each_block(node.team(), groups_, size, [&](const ProductBlock& block) {
        const int64_t group = block.batch;
        const MatrixView<T> filters{weights.data<T>() + group * size.depth * size.rows, size.rows};
        const T* planes = x.data<T>() + (image * groups_ + group) * size.depth * size.columns;
        multiply_block<T>(block, size, filters.transposed(), {planes, size.columns},
                          matrices.data<T>() + group * size.rows * size.columns);
      });
      fold<T>(node.team(), patches, channels, matrices.data<T>(),
              node.has_input(2) ? node.input(2).data<T>() : nullptr,
              y.data<T>() + image * channels * patches.plane_size());
    }
  }

  TransposedWindow window_;
  int64_t groups_;
};

class Col2Im final : public Operator {
 public:
  explicit Col2Im(const Attributes& attributes) : window_(attributes) {}

  void infer(InferContext& node) const override {
    const Dims& columns = node.shape(0, 3);
    const Dims image = node.integers(1);
    const Dims block = node.integers(2);
    checked_product(image);
    const Dim positions = checked_product(window_.output_sizes(image, block));
    const Dim taps = checked_product(block);
    require(compatible(columns[2], positions) &&
                (!taps.is_known() || may_divide(columns[1], taps.value())),
            "an input of shape {} does not hold the {} blocks of shape {} in an image of shape {}",
            columns, positions, block, image);
    node.output(0).shape = image_dims(columns[0], floor_div(columns[1], taps), image);
  }

  void run(RunContext& node) const override {
    const Tensor& y = node.output(0);
    const Patches patches(window_.resolve(spatial_sizes(y), node.input(2).integers()));
    const auto fold_as = [&]<typename T>() {
      fold<T>(node.team(), patches, plane_count(y), node.input(0).raw<T>(), nullptr, y.raw<T>());
    };
    if (y.element() == ElementType::kInt64) {
      return fold_as.operator()<uint64_t>();  // Sums may wrap.
    }
    dispatch<kFloats>(y.element(), fold_as);
  }

 private:
  Window window_;
};

Values lower_col2im(Builder& builder, const Node& node) {
  const ElementType element = node.input(0)->type.element;
  if (!(kIntegers | kBools).has(element) || element == ElementType::kInt64) {
    return {};
  }
  return {builder.cast(computed_as(builder, node, ElementType::kInt64, 1), element)};
}

class MaxUnpool final : public Operator {
 public:
  explicit MaxUnpool(const Attributes& attributes) : window_(attributes) {}

  void infer(InferContext& node) const override {
    node.require_element(1, {ElementType::kInt64});
    const Dims& image = image_shape(node, 0);
    require(compatible(image, node.shape(1)), "the indices should have shape {}, but have {}",
            image, node.shape(1));
    const Dims sizes = window_.output_sizes(spatial_sizes(image), to_dims(window_.kernel_shape()));
    node.output(0).shape = unknown_dims(image.size());
    const Dims shape = node.has_input(2) ? node.integers(2) : image_dims(image[0], image[1], sizes);
    require(shape.size() == image.size(), "cannot unpool shape {} to {}", image, shape);
    require(product(shape) != 0 || compatible(product(image), 0), "cannot unpool shape {} to {}",
            image, shape);
    node.output(0).shape = shape;
  }

  /// Serial, so that of equal indices the last one wins.
  void run(RunContext& node) const override {
    dispatch<kFloats>(node.input(0).element(), [&]<typename T>() {
      const std::span<T> y = node.output(0).elements<T>();
      const T* x = node.input(0).data<T>();
      std::fill(y.begin(), y.end(), T(0));
      for (const int64_t index : node.input(1).elements<int64_t>()) {
        require(index >= 0 && index < std::ssize(y), "index {} is out of range for {} elements",
                index, y.size());
        y[index] = *x++;
      }
    });
  }

 private:
  TransposedWindow window_;
};

}  // namespace

OperatorTable transposed_window_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "ConvTranspose", .create = make<ConvTranspose>, .inputs = {2, 3}},
      {.name = "Col2Im",
       .create = make<Col2Im>,
       .lower = lower_col2im,
       .inputs = {3, 3},
       .elements = kNumbers | kBools,
       .sizes_from = {1, 2}},
      {.name = "MaxUnpool", .create = make<MaxUnpool>, .inputs = {2, 3}, .sizes_from = {2}},
  });
  return kTable;
}

}  // namespace ferrule
