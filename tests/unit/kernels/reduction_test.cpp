#include "kernels/reduction.h"

#include <cmath>

#include "harness.h"

namespace ferrule::kernels {
namespace {

void check_reduction(Reduction problem, const std::vector<float>& values, double tolerance) {
  const bool takes_max = problem.kind == ReductionKind::kMax;
  std::vector<double> expected(problem.outer * problem.inner, takes_max ? -INFINITY : 0);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const int64_t matrix = i / (problem.length * problem.inner);
    double& result = expected[matrix * problem.inner + i % problem.inner];
    if (!takes_max) {
      result += values[i];
    } else if (std::isnan(values[i]) || values[i] > result) {
      result = values[i];
    }
  }
  for (double& result : expected) {
    result /= static_cast<double>(problem.kind == ReductionKind::kMean ? problem.length : 1);
  }
  const Fenced input(values);
  problem.input = input.data();
  expect_everywhere(std::vector<float>(expected.size()), expected, tolerance,
                    [&](const Kernels& kernels, Team& team, float* output) {
                      problem.output = output;
                      reduce(kernels, team, problem);
                    });
}

TEST(Reduction, MeansMatchPlainLoops) {
  Dice dice(11);
  for (int trial = 0; trial < 40; ++trial) {
    const Reduction problem{ReductionKind::kMean, dice.size(2, 4), dice.size(60, 700),
                            dice.size(40, 200)};
    check_reduction(problem, dice.floats(problem.outer * problem.length * problem.inner), 1e-6);
  }
}

TEST(Reduction, MaximaMatchPlainLoopsAndKeepNan) {
  Dice dice(12);
  for (int trial = 0; trial < 40; ++trial) {
    const Reduction problem{ReductionKind::kMax, dice.size(2, 4), dice.size(60, 700),
                            dice.one_in(3) ? 1 : dice.size(40, 200)};
    std::vector<float> values = dice.floats(problem.outer * problem.length * problem.inner);
    if (!values.empty()) {
      values[dice.between(0, std::ssize(values) - 1)] = NAN;
    }
    check_reduction(problem, values, 0);
  }
}

TEST(Reduction, AMeanOfHugeValuesDoesNotOverflow) {
  for (const int64_t inner : {1, 19}) {
    check_reduction({ReductionKind::kMean, 1, 200, inner}, std::vector(200 * inner, 3e38F), 1e-6);
  }
}

}  // namespace
}  // namespace ferrule::kernels
