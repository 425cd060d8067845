#include "kernels/normalization.h"

#include "kernels/internal/primitives.h"

namespace ferrule::kernels {
namespace {

void normalize(const Kernels& kernels, Team& team, const Normalization& problem, bool centre) {
  const int64_t columns = problem.columns;
  team.for_range(problem.rows, columns, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      kernels.simd.normalize(problem.input + row * columns, columns, centre, problem.epsilon,
                             problem.scale, problem.bias, problem.output + row * columns);
    }
  });
}

void map_rows(Team& team, decltype(Primitives::softmax) function, const float* input, int64_t rows,
              int64_t columns, float* output) {
  team.for_range(rows, 2 * columns, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      function(input + row * columns, columns, output + row * columns);
    }
  });
}

}  // namespace

void softmax(const Kernels& kernels, Team& team, const float* input, int64_t rows, int64_t columns,
             float* output) {
  map_rows(team, kernels.simd.softmax, input, rows, columns, output);
}

void log_softmax(const Kernels& kernels, Team& team, const float* input, int64_t rows,
                 int64_t columns, float* output) {
  map_rows(team, kernels.simd.log_softmax, input, rows, columns, output);
}

void layer_norm(const Kernels& kernels, Team& team, const Normalization& problem) {
  normalize(kernels, team, problem, true);
}

void rms_norm(const Kernels& kernels, Team& team, const Normalization& problem) {
  normalize(kernels, team, problem, false);
}

}  // namespace ferrule::kernels
