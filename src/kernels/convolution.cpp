#include "kernels/convolution.h"

#include <algorithm>

#include "base/error.h"
#include "kernels/internal/convolution_methods.h"
#include "kernels/internal/product.h"
#include "support/integers.h"

namespace ferrule::kernels {
namespace {

const ConvolutionSteps& steps_of(const Kernels& kernels, ConvolutionMethod method,
                                 const ConvolutionShape& shape) {
  require(convolution_method_applies(kernels, method, shape),
          "convolution method {} cannot compute a {}x{} kernel from {} to {} channels in {} groups "
          "with these strides, dilations and input layout",
          static_cast<int>(method), shape.height.kernel, shape.width.kernel, shape.input_channels,
          shape.output_channels, shape.groups);
  switch (method) {
    case ConvolutionMethod::kDepthwise: return kDepthwiseSteps;
    case ConvolutionMethod::kWinograd2: return kWinograd2Steps;
    case ConvolutionMethod::kWinograd4: return kWinograd4Steps;
    case ConvolutionMethod::kScattered: return kScatteredSteps;
    default: return kDirectSteps;
  }
}

/// The time, in vector multiply-adds, of a 3x3 convolution whose tiles of `side` x `side` outputs
/// each take `points` products. The direct method has tiles of one output, and no transforms.
double estimated_time(const Primitives& simd, const ConvolutionShape& shape, int64_t side,
                      int64_t points) {
  // Reading a vector from memory, and transforming a vector at one point.
  const double weight_time = std::min(1.7 * simd.lanes, 20.0);
  constexpr double kTransformTime = 12;
  const auto tiles = static_cast<double>(shape.batch * ceil_div(shape.height.output, side) *
                                         ceil_div(shape.width.output, side));
  const int64_t input_vectors = ceil_div(shape.input_channels, simd.lanes);
  const int64_t output_vectors = ceil_div(shape.output_channels, simd.lanes);
  const auto weight_vectors = static_cast<double>(points * shape.input_channels * output_vectors);
  const double products = weight_vectors * std::max(tiles, weight_time);
  const auto transformed = static_cast<double>(points * (input_vectors + output_vectors));
  return products + (side > 1 ? kTransformTime * tiles * transformed : 0);
}

}  // namespace

Convolution with_strides(Convolution problem, int64_t channels) {
  problem.epilogue = with_stride(problem.epilogue, channels);
  if (problem.output_stride == 0) {
    problem.output_stride = channels;
  }
  return problem;
}

bool convolution_method_applies(const Kernels& kernels, ConvolutionMethod method,
                                const ConvolutionShape& shape) {
  const auto is_plain_3 = [](const WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  if (method == ConvolutionMethod::kDirect) {
    return true;
  }
  if (shape.planar_input || !shape.is_flat()) {
    return false;
  }
  if (method == ConvolutionMethod::kDepthwise) {
    const int64_t inputs = shape.input_channels / shape.groups;
    const int64_t outputs = shape.output_channels / shape.groups;
    return inputs == 1 ? outputs > 0 && outputs <= std::max(kernels.simd.lanes - 1, 4)
                       : inputs == outputs && inputs > 0 && kernels.simd.lanes % inputs == 0;
  }
  if (method == ConvolutionMethod::kScattered) {
    return shape.groups == 1 && shape.height.stride == 1 && shape.width.stride == 1;
  }
  return shape.groups == 1 && is_plain_3(shape.height) && is_plain_3(shape.width);
}

ConvolutionMethod best_convolution_method(const Kernels& kernels, const ConvolutionShape& shape) {
  if (shape.groups > 1 &&
      convolution_method_applies(kernels, ConvolutionMethod::kDepthwise, shape)) {
    return ConvolutionMethod::kDepthwise;
  }
  // Scattering costs about as much for each tap as a few input channels do, and takes memory.
  constexpr int64_t kFewestScatteredChannels = 16;
  constexpr int64_t kMostScatteredTaps = 128;
  const int64_t taps = shape.taps();
  if (convolution_method_applies(kernels, ConvolutionMethod::kScattered, shape) && taps > 2 &&
      taps <= kMostScatteredTaps && shape.height.dilation * shape.width.dilation == 1 &&
      shape.input_channels >= kFewestScatteredChannels &&
      4 * shape.output_channels <= kernels.simd.lanes) {
    return ConvolutionMethod::kScattered;
  }
  // With fewer channels, Winograd's products are too shallow to run at speed.
  constexpr int64_t kFewestWinogradChannels = 16;
  if (!convolution_method_applies(kernels, ConvolutionMethod::kWinograd4, shape) ||
      shape.input_channels < kFewestWinogradChannels) {
    return ConvolutionMethod::kDirect;
  }
  const double direct = estimated_time(kernels.simd, shape, 1, 9);
  const double winograd2 = estimated_time(kernels.simd, shape, 2, 16);
  const double winograd4 = estimated_time(kernels.simd, shape, 4, 36);
  if (direct <= std::min(winograd2, winograd4)) {
    return ConvolutionMethod::kDirect;
  }
  return winograd2 <= winograd4 ? ConvolutionMethod::kWinograd2 : ConvolutionMethod::kWinograd4;
}

size_t packed_convolution_bytes(const Kernels& kernels, const ConvolutionShape& shape,
                                ConvolutionMethod method) {
  return steps_of(kernels, method, shape).packed_floats(kernels.simd, shape) * sizeof(float);
}

void pack_convolution(const Kernels& kernels, Team& team, const ConvolutionShape& shape,
                      ConvolutionMethod method, const float* weights, float* packed) {
  steps_of(kernels, method, shape).pack(kernels.simd, team, shape, weights, packed);
}

size_t convolution_scratch_bytes(const Kernels& kernels, const ConvolutionShape& shape,
                                 ConvolutionMethod method, int threads) {
  return steps_of(kernels, method, shape).scratch_bytes(kernels.simd, shape, threads);
}

void convolve(const Kernels& kernels, Team& team, const Convolution& problem, std::byte* scratch) {
  const ConvolutionShape& shape = problem.shape;
  const ConvolutionSteps& steps = steps_of(kernels, problem.method, shape);
  if (shape.output_pixels() * shape.output_channels == 0) {
    return;
  }
  steps.run(kernels.simd, team, with_strides(problem, shape.output_channels), scratch);
}

}  // namespace ferrule::kernels
