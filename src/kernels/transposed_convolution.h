#pragma once

#include <cstddef>

#include "base/team.h"
#include "kernels/convolution.h"

// A transposed convolution is given by the shape of the convolution that it is
// the transpose of: it goes from that one's output sizes and channels to its input ones.

namespace ferrule::kernels {

size_t packed_transposed_convolution_bytes(const Kernels& kernels, const ConvolutionShape& shape);

/// Packs ONNX's dense [input channels, output channels of a group, kernel height, kernel width].
void pack_transposed_convolution(const Kernels& kernels, Team& team, const ConvolutionShape& shape,
                                 const float* weights, float* packed);

/// Suffices for any team of up to `threads`.
size_t transposed_convolution_scratch_bytes(const Kernels& kernels, const ConvolutionShape& shape,
                                            int threads);

/// The problem's method plays no part.
void convolve_transposed(const Kernels& kernels, Team& team, const Convolution& problem,
                         std::byte* scratch);

}  // namespace ferrule::kernels
