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

extern const ConvolutionSteps kDirectSteps;
extern const ConvolutionSteps kDepthwiseSteps;
extern const ConvolutionSteps kWinograd2Steps;
extern const ConvolutionSteps kWinograd4Steps;

}  // namespace ferrule::kernels
