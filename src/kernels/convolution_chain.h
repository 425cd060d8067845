#pragma once

#include <cstddef>
#include <span>

#include "base/team.h"
#include "kernels/convolution.h"

// Convolutions that each read only the result of the one before, as in an inverted residual block.
// Where those results are large, they are made a band of rows at a time and never leave the cache.

namespace ferrule::kernels {

inline constexpr size_t kMostStages = 4;

struct ConvolutionChain {
  /// Only the first has an input, and only the last an output and a residual. A chain of several
  /// has only direct and depthwise stages, and no planar input.
  std::span<const Convolution> stages;
  /// The most threads that it will run on.
  int threads = 1;
  /// Whether to take the mean of each channel of each image, as `means`. The output is then dense.
  bool pools = false;
  float* means = nullptr;
};

/// Depends on the shapes and the methods, and not on the operands.
size_t convolution_chain_scratch_bytes(const Kernels& kernels, const ConvolutionChain& chain);

void convolve_chain(const Kernels& kernels, Team& team, const ConvolutionChain& chain,
                    std::byte* scratch);

}  // namespace ferrule::kernels
