#include "kernels/normalization.h"

#include <algorithm>
#include <cmath>

#include "harness.h"

namespace ferrule::kernels {
namespace {

TEST(Softmax, MatchesTheDefinitionOnRandomRows) {
  Dice dice(13);
  for (int trial = 0; trial < 60; ++trial) {
    const int64_t rows = dice.size(4, 60);
    const int64_t columns = dice.size(70, 1200);
    const Fenced input(dice.floats(rows * columns, dice.one_in(2) ? 4 : 300));
    std::vector<double> expected;
    std::vector<double> logarithms;
    for (int64_t row = 0; row < rows; ++row) {
      const std::span values(input.data() + row * columns, columns);
      double sum = 0;
      for (const double value : values) {
        sum += std::exp(value);
      }
      for (const double value : values) {
        expected.push_back(std::exp(value) / sum);
        logarithms.push_back(value - std::log(sum));
      }
    }
    expect_everywhere(input.values(), logarithms, 1e-6,
                      [&](const Kernels& kernels, Team& team, float* output) {
                        const float* source = trial % 2 == 0 ? input.data() : output;
                        log_softmax(kernels, team, source, rows, columns, output);
                      });
    expect_everywhere(input.values(), expected, 5e-7,
                      [&](const Kernels& kernels, Team& team, float* output) {
                        const float* source = trial % 2 == 0 ? input.data() : output;
                        softmax(kernels, team, source, rows, columns, output);
                      });
  }
}

TEST(Softmax, TreatsNanAndInfinityAsTheFormulaDoes) {
  expect_everywhere({1, NAN, -INFINITY, -INFINITY, -INFINITY, 5, INFINITY, 0, -3.4e38F, -3.4e38F},
                    {NAN, NAN, NAN, NAN, 0, 1, NAN, NAN, 0.5, 0.5}, 0,
                    [](const Kernels& kernels, Team& team, float* output) {
                      softmax(kernels, team, output, 5, 2, output);
                    });
}

std::vector<double> plain_normalization(const Normalization& problem, bool centre) {
  std::vector<double> result;
  for (int64_t row = 0; row < problem.rows; ++row) {
    const std::span values(problem.input + row * problem.columns, problem.columns);
    double mean = 0;
    for (const double value : values) {
      mean += centre ? value / problem.columns : 0;
    }
    double variance = 0;
    for (const double value : values) {
      variance += (value - mean) * (value - mean) / problem.columns;
    }
    for (int64_t i = 0; i < problem.columns; ++i) {
      result.push_back((values[i] - mean) / std::sqrt(variance + problem.epsilon) *
                           (problem.scale != nullptr ? problem.scale[i] : 1) +
                       (problem.bias != nullptr ? problem.bias[i] : 0));
    }
  }
  return result;
}

TEST(Normalization, MatchesTheDefinitionEvenFarFromZero) {
  Dice dice(14);
  for (int trial = 0; trial < 80; ++trial) {
    SCOPED_TRACE(trial);
    Normalization problem{dice.size(4, 80), dice.size(70, 1000)};
    std::vector<float> values = dice.floats(problem.rows * problem.columns, 2);
    const float offset = dice.one_in(2) ? 40000 : 0;
    for (float& value : values) {
      value += offset;
    }
    const Fenced input(values);
    const Fenced scale(dice.floats(problem.columns));
    const Fenced bias(dice.floats(problem.columns));
    problem.input = input.data();
    problem.scale = dice.one_in(4) ? nullptr : scale.data();
    problem.bias = dice.one_in(2) ? nullptr : bias.data();
    const bool centre = trial % 2 == 0;
    const bool is_in_place = dice.one_in(2);
    expect_everywhere(values, plain_normalization(problem, centre), 2e-6,
                      [&](const Kernels& kernels, Team& team, float* output) {
                        problem.input = is_in_place ? output : input.data();
                        problem.output = output;
                        (centre ? layer_norm : rms_norm)(kernels, team, problem);
                      });
  }
}

}  // namespace
}  // namespace ferrule::kernels
