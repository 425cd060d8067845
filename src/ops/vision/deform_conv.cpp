// A convolution whose taps are moved by offsets that are part of the data.

#include <array>

#include "ops/nn/convolution.h"
#include "ops/nn/image.h"
#include "ops/operator.h"
#include "ops/vision/stencils.h"
#include "support/interpolation.h"

namespace ferrule {
namespace {

constexpr size_t kOffsets = 2;
constexpr size_t kBias = 3;
constexpr size_t kMask = 4;

/// Adds an axis along which a point is interpolated linearly, with zeros outside.
void add_linear_axis(Stencils& stencils, const WindowAxis& axis, double coordinate) {
  SmallVector<Tap, 2> taps;
  const int64_t below = index_below(coordinate);
  for (const int64_t place : {below, below + 1}) {
    if (axis.contains(place)) {
      taps.push_back({place, linear_weight(coordinate - place)});
    }
  }
  stencils.add_axis(axis.input, taps);
}

class DeformConv final : public Convolution {
 public:
  explicit DeformConv(const Attributes& attributes)
      : Convolution(attributes), offset_groups_(positive_integer(attributes, "offset_group", 1)) {}

  void infer(InferContext& node) const override {
    node.require_same_element(0, 5);
    const Dims shape = output_shape(node);
    node.output(0).shape = shape;
    require_per_channel(node, kBias, shape[1]);
    require(may_divide(node.shape(0)[1], offset_groups_),
            "cannot split {} channels into {} groups of offsets", node.shape(0)[1], offset_groups_);
    const Dim taps = product(spatial_sizes(node.shape(1)));
    for (const size_t index : {kOffsets, kMask}) {
      if (node.has_input(index)) {
        const int64_t per_tap = index == kOffsets ? std::ssize(shape) - 2 : 1;
        const Dim channels = checked_product(Dims{offset_groups_, taps, per_tap});
        const Dims expected = image_dims(shape[0], channels, spatial_sizes(shape));
        require(compatible(node.shape(index), expected),
                "input {} should have shape {}, but has {}", index, expected, node.shape(index));
      }
    }
  }

  void run(RunContext& node) const override {
    dispatch<kFloats>(node.input(0).element(), [&]<typename T>() { run_as<T>(node); });
  }

 private:
  template <typename T>
  void run_as(RunContext& node) const {
    const Products all = products(node);
    const ProductSize size = all.size;
    const Tensor samples(node.input(0).element(), {all.groups, size.depth, size.columns});
    for (int64_t image = 0; image < node.input(0).shape()[0]; ++image) {
      sample_image(node, all.patches, image, samples.data<T>());
      for_each_block(node.team(), all.groups, size, [&](const ProductBlock& block) {
        T* result = node.output(0).data<T>() + all.result_offset(image * all.groups + block.batch);
        multiply_block<T>(
            block, size, all.filters(node.input(1).data<T>(), block.batch),
            {samples.data<T>() + block.batch * size.depth * size.columns, size.columns}, result);
        if (node.has_input(kBias)) {
          all.add_bias(block, node.input(kBias).data<T>(), result);
        }
      });
    }
  }

  /// Fills a tensor of shape [channels, taps, positions].
  template <typename T>
  void sample_image(RunContext& node, const Patches& patches, int64_t image, T* samples) const {
    const Tensor& x = node.input(0);
    const int64_t channels = x.shape()[1] / offset_groups_;
    const int64_t rows = offset_groups_ * patches.taps();
    const ProductSize cover = {1, 64 * (channels + 8), patches.positions()};
    for_each_block(node.team(), rows, cover, [&](const ProductBlock& block) {
      const Stencils stencils = locate<T>(node, patches, image * rows + block.batch, block.columns);
      const int64_t first = block.batch / patches.taps() * channels;
      for (int64_t channel = first; channel < first + channels; ++channel) {
        const int64_t row = channel * patches.taps() + block.batch % patches.taps();
        stencils.sample(x.data<T>() + (image * x.shape()[1] + channel) * patches.plane_size(),
                        samples + row * patches.positions() + block.columns.begin);
      }
    });
  }

  /// Where one tap lies at some positions. `row` numbers the taps of all groups of all images.
  template <typename T>
  static Stencils locate(const RunContext& node, const Patches& patches, int64_t row,
                         IndexRange positions) {
    const WindowAxes& axes = patches.axes();
    const int64_t count = patches.positions();
    const T* offsets = node.input(kOffsets).data<T>() + row * std::ssize(axes) * count;
    const T* mask = node.has_input(kMask) ? node.input(kMask).data<T>() + row * count : nullptr;
    Stencils stencils;
    for (int64_t position = positions.begin; position < positions.end; ++position) {
      stencils.add_point({0, mask != nullptr ? mask[position] : 1});
      int64_t inner_taps = patches.taps();
      int64_t inner_positions = count;
      for (int64_t index = 0; index < std::ssize(axes); ++index) {
        const WindowAxis& axis = axes[index];
        inner_taps /= axis.kernel;
        inner_positions /= axis.output;
        const double regular =
            axis.position(position / inner_positions % axis.output, row / inner_taps % axis.kernel);
        add_linear_axis(stencils, axis, regular + offsets[index * count + position]);
      }
    }
    return stencils;
  }

  int64_t offset_groups_;
};

}  // namespace

OperatorTable deform_conv_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "DeformConv", .create = make<DeformConv>, .inputs = {3, 5}},
  });
  return kTable;
}

}  // namespace ferrule
