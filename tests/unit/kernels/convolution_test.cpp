#include "kernels/convolution.h"

#include <cmath>

#include "base/error.h"
#include "harness.h"
#include "kernels/transposed_convolution.h"

namespace ferrule::kernels {
namespace {

double plain_convolution(const ConvolutionShape& shape, const float* image, const float* weights,
                         int64_t out_y, int64_t out_x, int64_t output_channel) {
  const WindowAxis& height = shape.height;
  const WindowAxis& width = shape.width;
  const int64_t channels = shape.input_channels / shape.groups;
  const int64_t first = output_channel / (shape.output_channels / shape.groups) * channels;
  const float* weight = weights + output_channel * channels * height.kernel * width.kernel;
  double sum = 0;
  for (int64_t channel = first; channel < first + channels; ++channel) {
    for (int64_t i = 0; i < height.kernel; ++i) {
      for (int64_t j = 0; j < width.kernel; ++j, ++weight) {
        const int64_t y = out_y * height.stride + i * height.dilation - height.pad_begin;
        const int64_t x = out_x * width.stride + j * width.dilation - width.pad_begin;
        if (y >= 0 && y < height.input && x >= 0 && x < width.input) {
          sum += static_cast<double>(*weight) *
                 image[shape.planar_input ? (channel * height.input + y) * width.input + x
                                          : (y * width.input + x) * shape.input_channels + channel];
        }
      }
    }
  }
  return sum;
}

void check(Dice& dice, const ConvolutionShape& shape, ConvolutionMethod method, double tolerance) {
  const int64_t image_size = shape.height.input * shape.width.input * shape.input_channels;
  const int64_t depth =
      shape.input_channels / shape.groups * shape.height.kernel * shape.width.kernel;
  const Fenced input(dice.floats(shape.batch * image_size));
  const Fenced weights(dice.floats(shape.output_channels * depth, 1 / std::sqrt(depth + 1.0F)));
  const int64_t image_pixels = shape.height.output * shape.width.output;
  const EpilogueCase epilogue(dice, shape.batch * image_pixels, shape.output_channels);

  std::vector<double> result;
  for (int64_t pixel = 0; pixel < shape.batch * image_pixels; ++pixel) {
    for (int64_t channel = 0; channel < shape.output_channels; ++channel) {
      result.push_back(plain_convolution(shape, input.data() + pixel / image_pixels * image_size,
                                         weights.data(), pixel % image_pixels / shape.width.output,
                                         pixel % shape.width.output, channel));
    }
  }
  const int64_t stride =
      epilogue.output_stride() == shape.output_channels ? 0 : epilogue.output_stride();
  const auto kernel = [&](const Kernels& kernels, Team& team, float* output) {
    const auto packed = Fenced::for_bytes(packed_convolution_bytes(kernels, shape, method));
    pack_convolution(kernels, team, shape, method, weights.data(), packed.data());
    const auto scratch =
        Fenced::for_bytes(convolution_scratch_bytes(kernels, shape, method, team.size()));
    convolve(
        kernels, team,
        {shape, method, input.data(), packed.data(), output, stride, epilogue.for_output(output)},
        scratch.bytes());
  };
  expect_everywhere(epilogue.before(), epilogue.expected(result), tolerance, kernel);
}

WindowAxis window_of_3(int64_t input, int64_t pad_begin = 1, int64_t pad_end = 1) {
  return {.input = input,
          .output = std::max<int64_t>(pad_begin + input + pad_end - 2, 0),
          .kernel = 3,
          .pad_begin = pad_begin};
}

TEST(Convolution, DirectMatchesPlainLoopsOnRandomShapes) {
  Dice dice(5);
  for (int trial = 0; trial < 150; ++trial) {
    SCOPED_TRACE(trial);
    const int64_t groups = dice.one_in(3) ? dice.between(2, 5) : 1;
    const ConvolutionShape shape{dice.size(1, 3),
                                 groups * dice.size(10, 50),
                                 groups * dice.size(20, 70),
                                 groups,
                                 dice.one_in(5) ? WindowAxis{} : dice.window(10, 4),
                                 dice.window(18, 5),
                                 dice.one_in(4)};
    check(dice, shape, ConvolutionMethod::kDirect, 3e-6);
  }
}

TEST(Convolution, DirectMatchesPlainLoopsWhereOneTapIsDeeperThanAPanel) {
  Dice dice(6);
  check(dice, {1, 401, 35, 1, window_of_3(3), window_of_3(5)}, ConvolutionMethod::kDirect, 3e-6);
}

TEST(Convolution, DepthwiseMatchesPlainLoopsOnRandomShapes) {
  Dice dice(7);
  for (int trial = 0; trial < 150; ++trial) {
    SCOPED_TRACE(trial);
    const int64_t channels = dice.between(1, 50);
    const bool is_line = dice.one_in(5);
    const ConvolutionShape shape{dice.size(1, 3),
                                 channels,
                                 channels,
                                 channels,
                                 is_line ? WindowAxis{} : dice.window(8, 5),
                                 dice.window(is_line ? 300 : 30, 7)};
    check(dice, shape, ConvolutionMethod::kDepthwise, 2e-6);
  }
}

TEST(Convolution, ScatteredMatchesPlainLoopsOnRandomShapes) {
  Dice dice(10);
  const auto window = [&](int64_t most_input) {
    WindowAxis axis = dice.window(most_input, 5);
    axis.output *= axis.stride;
    axis.stride = 1;
    return axis;
  };
  for (int trial = 0; trial < 60; ++trial) {
    SCOPED_TRACE(trial);
    const ConvolutionShape shape{
        dice.size(1, 2), dice.size(4, 20), dice.size(3, 30), 1, window(trial % 10 == 0 ? 40 : 8),
        window(40)};
    check(dice, shape, ConvolutionMethod::kScattered, 3e-6);
  }
}

/// Each output of the convolution is spread back over the inputs that it would have read.
std::vector<double> plain_transposed(const ConvolutionShape& shape, const float* sources,
                                     const float* weights) {
  const WindowAxis& height = shape.height;
  const WindowAxis& width = shape.width;
  const int64_t members = shape.input_channels / shape.groups;
  const int64_t taps = height.kernel * width.kernel;
  std::vector<double> result(shape.batch * height.input * width.input * shape.input_channels);
  for (int64_t pixel = 0; pixel < shape.batch * height.output * width.output; ++pixel) {
    const int64_t image = pixel / width.output / height.output;
    for (int64_t index = 0; index < shape.output_channels * members * taps; ++index) {
      const int64_t from = index / taps / members;
      const int64_t to =
          from / (shape.output_channels / shape.groups) * members + index / taps % members;
      const int64_t y =
          height.position(pixel / width.output % height.output, index % taps / width.kernel);
      const int64_t x = width.position(pixel % width.output, index % width.kernel);
      if (height.contains(y) && width.contains(x)) {
        result[((image * height.input + y) * width.input + x) * shape.input_channels + to] +=
            static_cast<double>(sources[pixel * shape.output_channels + from]) * weights[index];
      }
    }
  }
  return result;
}

TEST(Convolution, TransposedMatchesPlainLoopsInAnyGroups) {
  Dice dice(16);
  for (int trial = 0; trial < 60; ++trial) {
    SCOPED_TRACE(trial);
    const bool is_depthwise = trial % 3 == 0;
    const int64_t groups = trial % 3 == 1 ? 1 : dice.between(2, is_depthwise ? 40 : 4);
    const auto channels = [&] { return groups * (is_depthwise ? 1 : dice.between(1, 9)); };
    const ConvolutionShape shape{dice.size(1, 2), channels(),         channels(),
                                 groups,          dice.window(12, 4), dice.window(60, 4)};
    const int64_t depth = shape.output_channels / groups * shape.height.kernel * shape.width.kernel;
    const Fenced input(dice.floats(shape.batch * shape.height.output * shape.width.output *
                                   shape.output_channels));
    const Fenced weights(dice.floats(shape.input_channels * depth, 1 / std::sqrt(depth + 1.0F)));
    const EpilogueCase epilogue(dice, shape.batch * shape.height.input * shape.width.input,
                                shape.input_channels);
    const auto kernel = [&](const Kernels& kernels, Team& team, float* output) {
      const auto packed = Fenced::for_bytes(packed_transposed_convolution_bytes(kernels, shape));
      pack_transposed_convolution(kernels, team, shape, weights.data(), packed.data());
      const auto scratch =
          Fenced::for_bytes(transposed_convolution_scratch_bytes(kernels, shape, team.size()));
      convolve_transposed(kernels, team,
                          {shape,
                           {},
                           input.data(),
                           packed.data(),
                           output,
                           epilogue.output_stride(),
                           epilogue.for_output(output)},
                          scratch.bytes());
    };
    expect_everywhere(epilogue.before(),
                      epilogue.expected(plain_transposed(shape, input.data(), weights.data())),
                      3e-6, kernel);
  }
}

TEST(Convolution, WinogradMatchesPlainLoopsOnRandomShapes) {
  Dice dice(8);
  const auto window = [&] {
    const int64_t input = dice.size(10, 36);
    const int64_t pad_begin = dice.between(0, 3);
    return window_of_3(input, pad_begin, dice.between(0, 3));
  };
  for (int trial = 0; trial < 40; ++trial) {
    SCOPED_TRACE(trial);
    const ConvolutionShape shape{dice.size(1, 3), dice.size(20, 40), dice.size(24, 70), 1,
                                 window(),        window()};
    check(dice, shape, ConvolutionMethod::kWinograd2, 3e-6);
    check(dice, shape, ConvolutionMethod::kWinograd4, 1e-5);
  }
}

TEST(Convolution, WinogradMatchesPlainLoopsWhereTheTeamSharesSeveralBatches) {
  Dice dice(9);
  check(dice, {1, 230, 220, 1, window_of_3(1), window_of_3(147)}, ConvolutionMethod::kWinograd2,
        3e-6);
}

TEST(Convolution, PicksAMethodThatAppliesAndRefusesOneThatDoesNot) {
  const Kernels& kernels = available_kernels().front();
  ConvolutionShape shape{1, 64, 64, 1, window_of_3(56), window_of_3(56)};
  EXPECT_EQ(best_convolution_method(kernels, shape), ConvolutionMethod::kWinograd4);
  shape.groups = 64;
  EXPECT_EQ(best_convolution_method(kernels, shape), ConvolutionMethod::kDepthwise);
  shape.groups = 2;
  EXPECT_EQ(best_convolution_method(kernels, shape), ConvolutionMethod::kDirect);
  EXPECT_THROW(packed_convolution_bytes(kernels, shape, ConvolutionMethod::kWinograd4), Error);
}

}  // namespace
}  // namespace ferrule::kernels
