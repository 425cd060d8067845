#include "ops/nn/convolution.h"

#include <algorithm>
#include <array>

#include "ops/nn/image.h"
#include "support/integers.h"

namespace ferrule {

Convolution::Convolution(const Attributes& attributes)
    : window_(attributes), groups_(positive_integer(attributes, "group", 1)) {}

Dims Convolution::output_shape(const InferContext& node) const {
  const Dims& weights = image_shape(node, 1);
  const Dims image = node.input(0).shape ? image_shape(node, 0) : unknown_dims(weights.size());
  const Dim channels = checked_product(Dims{weights[1], groups_});
  require(compatible(image[1], channels) && may_divide(weights[0], groups_),
          "weights of shape {} in {} groups do not fit an input of shape {}", weights, groups_,
          image);
  return image_dims(image[0], weights[0],
                    window_.output_sizes(spatial_sizes(image), spatial_sizes(weights)));
}

Convolution::Products Convolution::products(const RunContext& node) const {
  const Shape& weights = node.input(1).shape();
  const Patches patches(
      window_.resolve(spatial_sizes(node.input(0)), spatial_sizes(node.input(1))));
  return {patches,
          groups_,
          node.input(0).shape()[0] * groups_,
          {weights[0] / groups_, weights[1] * patches.taps(), patches.positions()}};
}

double Convolution::flops(const InferContext& node) const {
  const Dim depth = product(std::span(node.shape(1)).subspan(1));
  return 2.0 * product(output_shape(node)).value() * depth.value();
}

namespace {

class Conv final : public Convolution {
 public:
  explicit Conv(const Attributes& attributes) : Convolution(attributes) {}

  void infer(InferContext& node) const override {
    node.require_same_element(0, 3);
    node.output(0).shape = output_shape(node);
    require_per_channel(node, 2, node.shape(1)[0]);
  }

  void run(RunContext& node) const override {
    const Products all = products(node);
    dispatch<kFloats>(node.input(0).element(), [&]<typename T>() {
      if (all.size.rows <= kFewFilters && all.size.depth <= kPanelDepth) {
        return run_directly<T>(node, all);
      }
      for_each_block(node.team(), all.count, all.size,
                     [&](const ProductBlock& block) { run_block<T>(node, all, block); });
    });
  }

 private:
  /// So few filters in a group, as in a depthwise convolution, do not repay copying its patches.
  static constexpr int64_t kFewFilters = 2;

  template <typename T>
  static void run_directly(RunContext& node, const Products& all) {
    constexpr int64_t kBand = 4096;  // Sums that stay in cache.
    const ProductSize size = all.size;
    const int64_t bands = ceil_div(size.columns, kBand);
    const int64_t cost = size.rows * size.depth * std::min(size.columns, kBand);
    node.team().for_range(all.count * bands, cost, [&](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) {
        const int64_t batch = index / bands;
        const int64_t first = index % bands * kBand;
        const IndexRange band = {first, std::min(first + kBand, size.columns)};
        const T* planes = node.input(0).data<T>() + all.input_offset(batch);
        for (int64_t row = 0; row < size.rows; ++row) {
          const int64_t filter = all.first_filter(batch) + row;
          const std::span<const T> weights(node.input(1).data<T>() + filter * size.depth,
                                           size.depth);
          T* sums = node.output(0).data<T>() + all.result_offset(batch) + row * size.columns;
          std::fill_n(sums + first, band.size(),
                      node.has_input(2) ? node.input(2).data<T>()[filter] : 0);
          all.patches.add_product(weights, planes, band, sums);
        }
      }
    });
  }

  template <typename T>
  static void run_block(const RunContext& node, const Products& all, const ProductBlock& block) {
    const ProductSize size = all.size;
    const MatrixView<T> weights = all.filters(node.input(1).data<T>(), block.batch);
    const T* planes = node.input(0).data<T>() + all.input_offset(block.batch);
    T* result = node.output(0).data<T>() + all.result_offset(block.batch);
    if (all.patches.is_plane()) {
      multiply_block<T>(block, size, weights, {planes, size.columns}, result);
    } else {
      const auto read_patches = [&](IndexRange rows, IndexRange columns, T* panel) {
        all.patches.read_panel(planes, T(0), rows, columns, panel);
      };
      multiply_panels<T, T>(block, size, weights, read_patches, result);
    }
    if (node.has_input(2)) {
      all.add_bias(block, node.input(2).data<T>(), result);
    }
  }
};

}  // namespace

OperatorTable convolution_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "Conv", .create = make<Conv>, .inputs = {2, 3}},
  });
  return kTable;
}

}  // namespace ferrule
