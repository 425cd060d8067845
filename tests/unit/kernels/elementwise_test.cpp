#include "kernels/elementwise.h"

#include <cfloat>
#include <cmath>

#include "harness.h"
#include "kernels/formula.h"

namespace ferrule::kernels {
namespace {

/// Close steps where the functions bend, and then every order of magnitude.
std::vector<float> arguments() {
  std::vector<float> values = {NAN, 88.7F, 88.8F, -87.3F};
  for (int step = -24000; step <= 24000; ++step) {
    values.push_back(static_cast<float>(step) / 2003);
  }
  for (int step = -3000; step <= 3000; ++step) {
    values.push_back(std::pow(1.01F, static_cast<float>(step)));
    values.push_back(-values.back());
  }
  return values;
}

TEST(Activation, StaysWithinItsStatedError) {
  const Fenced input(arguments());
  const std::vector<float> values = input.values();
  for (const Kernels& kernels : available_kernels()) {
    for (int kind = Activation::kNone; kind <= Activation::kCos; ++kind) {
      const Activation activation{static_cast<Activation::Kind>(kind), 0.25F, 0.75F};
      const bool scales_argument = kind == Activation::kGelu || kind == Activation::kGeluTanh ||
                                   kind == Activation::kSwish || kind == Activation::kHardSwish;
      const Fenced output(values);
      Team team;
      activate(kernels, team, activation, input.data(), values.size(), output.data());
      for (size_t i = 0; i < values.size(); ++i) {
        const double expected = activated(activation, values[i]);
        const double actual = output.data()[i];
        const double limit = 4e-7 * std::abs(scales_argument ? values[i] : expected) + FLT_MIN;
        const bool is_right = std::abs(expected) > FLT_MAX
                                  ? actual == std::copysign(INFINITY, expected)
                                  : std::abs(actual - expected) <= limit ||
                                        (std::isnan(actual) && std::isnan(expected));
        ASSERT_TRUE(is_right) << "activation " << kind << " of " << values[i] << " is " << actual
                              << ", not " << expected << " on " << kernels.name;
      }
    }
  }
}

TEST(Activation, ReachesItsLimitsAtInfinity) {
  for (const Activation::Kind kind :
       {Activation::kRelu, Activation::kSigmoid, Activation::kTanh, Activation::kExp,
        Activation::kErf, Activation::kLog, Activation::kSin}) {
    expect_everywhere({-INFINITY, INFINITY},
                      {activated({kind}, -INFINITY), activated({kind}, INFINITY)}, 0,
                      [&](const Kernels& kernels, Team& team, float* output) {
                        activate(kernels, team, {kind}, output, 2, output);
                      });
  }
}

TEST(Combine, IsExactForRunsAndScalars) {
  Dice dice(15);
  for (int trial = 0; trial < 100; ++trial) {
    const int64_t count = dice.size(40, 200);
    const bool a_is_scalar = dice.one_in(3);
    const bool b_is_scalar = dice.one_in(3);
    const Fenced a(dice.floats(a_is_scalar ? 1 : count));
    const Fenced b(dice.floats(b_is_scalar ? 1 : count));
    std::vector<double> expected;
    for (int64_t i = 0; i < count; ++i) {
      const float x = a.data()[a_is_scalar ? 0 : i];
      const float y = b.data()[b_is_scalar ? 0 : i];
      const float results[] = {x + y, x - y, x * y, x / y};
      expected.push_back(results[trial % 4]);
    }
    expect_everywhere(
        dice.floats(count), expected, 0, [&](const Kernels& kernels, Team& team, float* output) {
          const std::array<int64_t, 2> shape = {1, count};
          const std::array<int64_t, 2> run = {0, 1};
          const std::array<int64_t, 2> scalar = {0, 0};
          const std::array terms = {
              Term{.data = a.data(), .strides = a_is_scalar ? scalar : run},
              Term{.data = b.data(), .strides = b_is_scalar ? scalar : run},
              Term{.kind = Term::kArithmetic, .arithmetic = static_cast<Arithmetic>(trial % 4)}};
          evaluate_formula(kernels, team, terms, shape, output);
        });
  }
}

}  // namespace
}  // namespace ferrule::kernels
