#include "kernels/pooling.h"

#include <cmath>

#include "harness.h"

namespace ferrule::kernels {
namespace {

double plain_pool(const Pooling& problem, const float* plane, int64_t out_y, int64_t out_x) {
  const WindowAxis& height = problem.height;
  const WindowAxis& width = problem.width;
  double max = -INFINITY;
  double sum = 0;
  double inside = 0;
  double padded = 0;
  for (int64_t i = 0; i < height.kernel; ++i) {
    for (int64_t j = 0; j < width.kernel; ++j) {
      const int64_t y = out_y * height.stride + i * height.dilation - height.pad_begin;
      const int64_t x = out_x * width.stride + j * width.dilation - width.pad_begin;
      padded += y < height.input + height.pad_end && x < width.input + width.pad_end ? 1 : 0;
      if (y >= 0 && y < height.input && x >= 0 && x < width.input) {
        const double value = plane[(y * width.input + x) * problem.channels];
        max = std::isnan(value) || value > max ? value : max;
        sum += value;
        ++inside;
      }
    }
  }
  if (problem.kind == PoolingKind::kMax) {
    return max;
  }
  return sum / (problem.kind == PoolingKind::kAverage ? inside : padded);
}

void expect_pooled(Pooling problem, const std::vector<double>& expected) {
  expect_everywhere(std::vector<float>(expected.size(), 7), expected, 1e-6,
                    [&](const Kernels& kernels, Team& team, float* output) {
                      problem.output = output;
                      pool(kernels, team, problem);
                    });
}

TEST(Pooling, MatchesPlainLoopsOnRandomShapesAndKeepsNan) {
  Dice dice(10);
  for (int trial = 0; trial < 120; ++trial) {
    SCOPED_TRACE(trial);
    Pooling problem{static_cast<PoolingKind>(trial % 3), dice.size(1, 3), dice.size(20, 90),
                    dice.window(9, 4), dice.window(dice.one_in(10) ? 300 : 14, 4)};
    const int64_t image_size = problem.height.input * problem.width.input * problem.channels;
    const Fenced input(dice.floats(problem.batch * image_size));
    for (int64_t i = 0; i < problem.batch * image_size; i += dice.between(1, 200)) {
      input.data()[i] = NAN;
    }
    problem.input = input.data();
    std::vector<double> expected;
    const int64_t pixels = problem.height.output * problem.width.output;
    for (int64_t pixel = 0; pixel < problem.batch * pixels; ++pixel) {
      for (int64_t channel = 0; channel < problem.channels; ++channel) {
        expected.push_back(plain_pool(problem, input.data() + pixel / pixels * image_size + channel,
                                      pixel % pixels / problem.width.output,
                                      pixel % problem.width.output));
      }
    }
    expect_pooled(problem, expected);
  }
}

TEST(Pooling, AnOverhangingWindowCountsOnlyTheDeclaredPadding) {
  const Fenced ones(std::vector<float>(9, 1));
  const WindowAxis width{
      .input = 9, .output = 4, .kernel = 7, .stride = 3, .pad_begin = 3, .pad_end = 3};
  expect_pooled({PoolingKind::kAverageCountingPadding, 1, 1, {}, width, ones.data()},
                {4.0 / 7, 1, 6.0 / 7, 0.5});
}

}  // namespace
}  // namespace ferrule::kernels
