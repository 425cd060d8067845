#include "kernels/internal/convolution_methods.h"
#include "kernels/internal/product.h"
#include "kernels/internal/window_rows.h"

namespace ferrule::kernels {
namespace {

int64_t members_of(const ConvolutionShape& shape) {
  return shape.output_channels / shape.groups;
}

int64_t depthwise_packed_size(const Primitives& /*simd*/, const ConvolutionShape& shape) {
  return shape.height.kernel * shape.width.kernel * members_of(shape) * shape.output_channels;
}

void pack_depthwise(const Primitives& simd, Team& /*team*/, const ConvolutionShape& shape,
                    const float* weights, float* packed) {
  const int64_t members = members_of(shape);
  const int64_t height = shape.height.kernel;
  const int64_t width = shape.width.kernel;
  const int64_t channels = shape.output_channels;
  for (int64_t member = 0; member < members; ++member) {
    for (int64_t y = 0; y < height; ++y) {
      simd.transpose(weights + (member * height + y) * width, members * height * width, channels,
                     width, packed + (y * members + member) * width * channels, channels);
    }
  }
}

size_t depthwise_scratch_bytes(const Primitives& /*simd*/, const ConvolutionShape& /*shape*/,
                               int /*threads*/) {
  return 0;
}

void run_depthwise(const Primitives& simd, Team& team, const Convolution& problem,
                   std::byte* /*scratch*/) {
  const WindowRow whole{.height = problem.shape.height,
                        .width = problem.shape.width,
                        .channels = problem.shape.output_channels,
                        .image = problem.input,
                        .output = problem.output,
                        .output_stride = problem.output_stride};
  for_each_window_row(team, problem.shape.batch, whole, [&](const WindowRow& row, int64_t pixel) {
    simd.depthwise(row, problem.weights, members_of(problem.shape),
                   epilogue_from(problem.epilogue, pixel, 0));
  });
}

}  // namespace

const ConvolutionSteps kDepthwiseSteps = {depthwise_packed_size, pack_depthwise,
                                          depthwise_scratch_bytes, run_depthwise};

}  // namespace ferrule::kernels
