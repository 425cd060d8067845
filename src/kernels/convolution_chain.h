#pragma once

#include <cstddef>
#include <span>

#include "base/team.h"
#include "kernels/convolution.h"

// Convolutions that each read only the result of the one before, as in an inverted residual block.
// Where those results are large, they are made a band of rows at a time and never leave the cache.

namespace ferrule::kernels {

/// Depends on the shapes and the methods, and suffices for any team of up to `threads`.
size_t convolution_chain_scratch_bytes(const Kernels& kernels, std::span<const Convolution> stages,
                                       int threads);

/// Only the first stage has an input, and only the last an output and a residual. A chain of
/// several has only direct and depthwise stages, and no planar input. `threads` is the number that
/// the scratch was measured for.
void convolve_chain(const Kernels& kernels, Team& team, std::span<const Convolution> stages,
                    int threads, std::byte* scratch);

inline constexpr size_t kMostStages = 4;

}  // namespace ferrule::kernels
