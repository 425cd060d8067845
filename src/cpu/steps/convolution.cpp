// Conv in one and two dimensions, channels last.

#include "kernels/convolution.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/format.h"
#include "cpu/steps/spatial.h"
#include "cpu/steps/steps.h"
#include "support/integers.h"

namespace ferrule::cpu {
namespace {

using kernels::ConvolutionMethod;
using kernels::ConvolutionShape;

/// Up to this many input channels, the kernel reads a plain input as fast as a channels-last one.
constexpr int64_t kMostPlanarChannels = 4;

/// Stands in for a size that is not known at load, when the method is chosen, if the window fits.
constexpr int64_t kTypicalSize = 64;

class Convolution final : public Kernel {
 public:
  Convolution(const Compiler& compiler, const Chain& chain)
      : simd_(compiler.simd()),
        window_(chain.head().attributes),
        groups_(chain.head().attributes.integer("group", 1)),
        activation_(chain.activation) {
    const Node& node = chain.head();
    if (const Tensor* weights = compiler.weight(node.input(1))) {
      weight_shape_ = weights->shape();
      planar_input_ = compiler.layout(node.input(0)).is_plain() && groups_ == 1 &&
                      weight_shape_[1] <= kMostPlanarChannels;
      pack(compiler, *weights, expected_shape(node));
    }
  }

  bool has_weights() const { return packed_ != nullptr; }
  bool reads_planar_input() const { return planar_input_; }

  std::string_view name() const {
    static constexpr std::array kNames = {"direct convolution", "depthwise convolution",
                                          "Winograd F(2,3)", "Winograd F(4,3)"};
    return kNames[static_cast<size_t>(method_)];
  }

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    const Shape& input = geometry.inputs[Chain::kInput];
    const ConvolutionShape shape =
        shape_for(input[0], planar_input_ ? input.range(2, input.size()) : spatial_sizes(input),
                  has_weights() ? weight_shape_ : geometry.inputs[Chain::kOwn]);
    const ConvolutionMethod method =
        has_weights() ? method_ : kernels::best_convolution_method(simd_, shape);
    // Weights that are only known at run time are packed into the scratch, each time.
    const size_t packing =
        has_weights()
            ? 0
            : round_up(kernels::packed_convolution_bytes(simd_, shape, method), kAlignment);
    const size_t scratch =
        kernels::convolution_scratch_bytes(simd_, shape, method, geometry.threads);
    return make_routine(packing + scratch, [this, shape, method, packing](const Call& call) {
      if (!has_weights()) {
        kernels::pack_convolution(simd_, call.team, shape, method, call.input(Chain::kOwn),
                                  reinterpret_cast<float*>(call.scratch));
      }
      const std::byte* weights = has_weights() ? packed_.get() : call.scratch;
      kernels::convolve(simd_, call.team,
                        {.shape = shape,
                         .method = method,
                         .input = call.input(Chain::kInput),
                         .weights = reinterpret_cast<const float*>(weights),
                         .output = call.output(),
                         .epilogue = epilogue_of(call, activation_)},
                        call.scratch + packing);
    });
  }

 private:
  ConvolutionShape shape_for(int64_t batch, std::span<const int64_t> sizes,
                             const Shape& weights) const {
    const auto [height, width] = as_image(window_.resolve(sizes, weights.range(2, weights.size())));
    return {batch, weights[1] * groups_, weights[0], groups_, height, width, planar_input_};
  }

  ConvolutionShape expected_shape(const Node& node) const {
    const std::optional<Dims>& input = node.input(0)->type.shape;
    const std::span<const int64_t> dilations = node.attributes.integers("dilations");
    Shape sizes;
    for (size_t axis = 2; axis < weight_shape_.size(); ++axis) {
      const int64_t reach =
          (weight_shape_[axis] - 1) * (dilations.empty() ? 1 : dilations[axis - 2]);
      const bool is_known = input && (*input)[axis].is_known();
      sizes.push_back(is_known ? (*input)[axis].value() : kTypicalSize + reach);
    }
    return shape_for(1, sizes, weight_shape_);
  }

  void pack(const Compiler& compiler, const Tensor& weights, const ConvolutionShape& shape) {
    method_ = kernels::best_convolution_method(simd_, shape);
    packed_ =
        compiler.packed(weights, text("{} in {} groups", name(), groups_),
                        kernels::packed_convolution_bytes(simd_, shape, method_), [&](float* data) {
                          kernels::pack_convolution(simd_, compiler.team(), shape, method_,
                                                    weights.data<float>(), data);
                        });
  }

  const kernels::Kernels& simd_;
  Window window_;
  int64_t groups_;
  kernels::Activation activation_;
  bool planar_input_ = false;
  Shape weight_shape_;
  ConvolutionMethod method_ = ConvolutionMethod::kDirect;
  WeightStore::Block packed_;
};

}  // namespace

std::optional<Chain> convolution_chain(const Compiler& compiler, const Node& node, Taken& taken) {
  // The output has a shape only if the shape rule has accepted the weights and the attributes.
  const size_t rank = known_rank(node.output(0));
  if (rank != 3 && rank != 4) {
    return std::nullopt;
  }
  Chain chain{.nodes = {&node}, .bias = node.input(2)};
  extend_chain(compiler, chain, std::nullopt, taken);
  return chain;
}

Step convolution_step(const Compiler& compiler, const Chain& chain) {
  auto kernel = std::make_unique<Convolution>(compiler, chain);
  const Layout layout{known_rank(chain.head().output(0))};
  Step step = chain.step(kernel->reads_planar_input() ? kPlain : layout, layout);
  if (!kernel->has_weights()) {
    step.inputs.push_back({chain.head().input(1)});
  }
  step.name = kernel->name();
  step.kernel = std::move(kernel);
  return step;
}

}  // namespace ferrule::cpu
