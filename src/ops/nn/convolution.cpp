#include "ops/nn/convolution.h"

#include <array>

#include "ops/nn/image.h"

namespace ferrule {

Convolution::Convolution(const Attributes& attributes)
    : window_(attributes), groups_(attributes.integer("group", 1)) {
  require(groups_ > 0, "attribute \"group\" is {}, but should be positive", groups_);
}

Dims Convolution::output_shape(const InferContext& node) const {
  const Dims& weights = image_shape(node, 1);
  const Dims image = node.input(0).shape ? image_shape(node, 0) : unknown_dims(weights.size());
  const Dim channels = weights[1] * groups_;
  require(compatible(image[1], channels) && channels.is_known() == weights[1].is_known() &&
              (!weights[0].is_known() || weights[0].value() % groups_ == 0),
          "weights of shape {} in {} groups do not fit an input of shape {}", weights, groups_,
          image);
  return image_dims(image[0], weights[0],
                    window_.output_sizes(spatial_sizes(image), spatial_sizes(weights)));
}

WindowAxes Convolution::window_axes(const RunContext& node) const {
  return window_.resolve(spatial_sizes(node.input(0)), spatial_sizes(node.input(1)));
}

Convolution::Products Convolution::products(const RunContext& node) const {
  const Shape& weights = node.input(1).shape();
  const Patches patches(window_axes(node));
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
      for_each_block(node.team(), all.count, all.size,
                     [&](const ProductBlock& block) { run_block<T>(node, all, block); });
    });
  }

 private:
  template <typename T>
  static void run_block(const RunContext& node, const Products& all, const ProductBlock& block) {
    const ProductSize size = all.size;
    const int64_t filter = all.first_filter(block.batch);
    const MatrixView<T> weights{node.input(1).data<T>() + filter * size.depth, size.depth};
    const T* planes =
        node.input(0).data<T>() + all.first_input_plane(block.batch) * all.patches.plane_size();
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
      add_bias(block, size.columns, node.input(2).data<T>() + filter, result);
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
