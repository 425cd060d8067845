#include "kernels/internal/convolution_methods.h"
#include "kernels/internal/product.h"
#include "kernels/internal/window_rows.h"

namespace ferrule::kernels {
namespace {

int64_t members_of(const ConvolutionShape& shape) {
  return shape.input_channels / shape.groups;
}

/// With several filters for each channel, the input is first copied with its channels repeated.
int64_t repeated_floats(const ConvolutionShape& shape) {
  const bool repeats = shape.output_channels > shape.input_channels;
  return repeats ? shape.input_rows() * shape.width.input * shape.output_channels : 0;
}

void repeat_channels(const Primitives& simd, Team& team, const Convolution& problem,
                     float* repeated) {
  const int64_t times = problem.shape.output_channels / problem.shape.input_channels;
  team.for_range(repeated_floats(problem.shape) / times, times, [&](int64_t begin, int64_t end) {
    simd.transpose(problem.input + begin, 0, times, end - begin, repeated + begin * times, times);
  });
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

size_t depthwise_scratch_bytes(const Primitives& /*simd*/, const ConvolutionShape& shape,
                               int /*threads*/) {
  return repeated_floats(shape) * sizeof(float);
}

void run_depthwise(const Primitives& simd, Team& team, const Convolution& problem,
                   std::byte* scratch) {
  const float* input = problem.input;
  if (repeated_floats(problem.shape) > 0) {
    repeat_channels(simd, team, problem, reinterpret_cast<float*>(scratch));
    input = reinterpret_cast<float*>(scratch);
  }
  const int64_t image_pixels = problem.shape.height.output * problem.shape.width.output;
  const WindowRow whole{.height = problem.shape.height,
                        .width = problem.shape.width,
                        .channels = problem.shape.output_channels,
                        .image = input,
                        .output = problem.output,
                        .output_stride = problem.output_stride};
  for_each_window_row(team, problem.shape.batch, whole, [&](const WindowRow& row, int64_t pixel) {
    const float* weights = problem.weights + pixel / image_pixels * problem.weights_stride;
    simd.depthwise(row, weights, members_of(problem.shape),
                   epilogue_from(problem.epilogue, pixel, 0));
  });
}

}  // namespace

const ConvolutionSteps kDepthwiseSteps = {depthwise_packed_size, pack_depthwise,
                                          depthwise_scratch_bytes, run_depthwise};

}  // namespace ferrule::kernels
