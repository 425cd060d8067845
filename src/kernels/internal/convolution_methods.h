#pragma once

#include <cstddef>
#include <cstdint>

#include "base/team.h"
#include "kernels/convolution.h"
#include "kernels/internal/primitives.h"

namespace ferrule::kernels {

/// The steps of one `ConvolutionMethod`. They get only shapes that the method applies to.
struct ConvolutionSteps {
  int64_t (*packed_floats)(const Primitives& simd, const ConvolutionShape& shape);
  void (*pack)(const Primitives& simd, Team& team, const ConvolutionShape& shape,
               const float* weights, float* packed);
  size_t (*scratch_bytes)(const Primitives& simd, const ConvolutionShape& shape, int threads);
  /// The output is not empty, and its stride and the residual's are spelled out.
  void (*run)(const Primitives& simd, Team& team, const Convolution& problem, std::byte* scratch);
};

/// The direct method without its last step. Calls `multiply(product, pixel, channel, seat)` for
/// each block of the output, which starts at that pixel and channel. The product lacks c and the
/// epilogue.
void for_each_direct_product(const Primitives& simd, Team& team, const Convolution& problem,
                             float padding, std::byte* memory,
                             FunctionRef<void(Product, int64_t, int64_t, int)> multiply);

/// The same problem with its strides spelled out, given the channels of its output.
Convolution with_strides(Convolution problem, int64_t channels);

extern const ConvolutionSteps kDirectSteps;
extern const ConvolutionSteps kScatteredSteps;
extern const ConvolutionSteps kDepthwiseSteps;
extern const ConvolutionSteps kWinograd2Steps;
extern const ConvolutionSteps kWinograd4Steps;

}  // namespace ferrule::kernels
