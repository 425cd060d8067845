// ConvTranspose in one and two dimensions, channels last.

#include "kernels/transposed_convolution.h"

#include "base/format.h"
#include "cpu/steps/spatial.h"
#include "cpu/steps/steps.h"

namespace ferrule::cpu {
namespace {

class TransposedConvolution final : public Kernel {
 public:
  TransposedConvolution(const Compiler& compiler, const Chain& chain)
      : simd_(compiler.simd()), window_(chain.head().attributes), activation_(chain.activation) {
    const Tensor& weights = *compiler.weight(chain.head().input(1));
    kernel_ = weights.shape().range(2, weights.rank());
    const int64_t groups = chain.head().attributes.integer("group", 1);
    shape_ = {.input_channels = weights.shape()[1] * groups,
              .output_channels = weights.shape()[0],
              .groups = groups,
              .height = {.kernel = kernel_.size() == 2 ? kernel_[0] : 1},
              .width = {.kernel = kernel_.back()}};
    const auto pack = [&](float* data) {
      kernels::pack_transposed_convolution(simd_, compiler.team(), shape_, weights.data<float>(),
                                           data);
    };
    packed_ = compiler.packed(weights, text("transposed convolution in {} groups", groups),
                              kernels::packed_transposed_convolution_bytes(simd_, shape_), pack);
  }

  bool takes_output_stride() const override { return true; }

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    const Shape& input = geometry.inputs[Chain::kInput];
    kernels::ConvolutionShape shape = shape_;
    shape.batch = input[0];
    std::tie(shape.height, shape.width) = as_image(window_.resolve(spatial_sizes(input), kernel_));
    const size_t scratch =
        kernels::transposed_convolution_scratch_bytes(simd_, shape, geometry.threads);
    return make_routine(scratch, [this, shape, stride = geometry.output_stride](const Call& call) {
      kernels::convolve_transposed(simd_, call.team,
                                   {.shape = shape,
                                    .input = call.input(Chain::kInput),
                                    .weights = reinterpret_cast<const float*>(packed_.get()),
                                    .output = call.output(),
                                    .output_stride = stride,
                                    .epilogue = epilogue_of(call, activation_)},
                                   call.scratch);
    });
  }

 private:
  const kernels::Kernels& simd_;
  TransposedWindow window_;
  kernels::Activation activation_;
  Shape kernel_;
  kernels::ConvolutionShape shape_;  // As far as the weights tell it.
  WeightStore::Block packed_;
};

}  // namespace

std::optional<Chain> transposed_convolution_chain(const Compiler& compiler, const Node& node,
                                                  Taken& taken) {
  if (compiler.weight(node.input(1)) == nullptr) {
    return std::nullopt;
  }
  return convolution_chain(compiler, node, taken);
}

Step transposed_convolution_step(const Compiler& compiler, const Chain& chain) {
  const Layout layout{known_rank(chain.head().output(0))};
  Step step = chain.step(layout, layout);
  step.name = "transposed convolution";
  step.kernel = std::make_unique<TransposedConvolution>(compiler, chain);
  return step;
}

}  // namespace ferrule::cpu
