// Stretches of the axis are folded in float32, and their results in float64, so that the error does
// not grow with the length.

#include "kernels/reduction.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/cancellation.h"
#include "kernels/internal/primitives.h"
#include "support/integers.h"

namespace ferrule::kernels {
namespace {

constexpr int64_t kStripColumns = 64;
constexpr int64_t kStretchRows = 64;

double wide_sum(const float* values, int64_t stride, int64_t count) {
  double sum = 0;
  for (int64_t index = 0; index < count; ++index) {
    sum += values[index * stride];
  }
  return sum;
}

/// Reduces up to kStripColumns neighbouring columns.
void reduce_strip(const Primitives& simd, const Reduction& problem, const float* input,
                  int64_t columns, float* output) {
  const bool takes_max = problem.kind == ReductionKind::kMax;
  const int64_t stretch = kStretchRows * (problem.inner == 1 ? kStripColumns : 1);
  std::array<double, kStripColumns> totals;
  std::array<float, kStripColumns> parts;
  std::fill_n(totals.begin(), columns, takes_max ? -INFINITY : 0);
  Checkpoints checkpoints;
  for (int64_t first = 0; first < problem.length; first += stretch) {
    const float* start = input + first * problem.inner;
    const int64_t rows = std::min(stretch, problem.length - first);
    simd.fold_columns(takes_max, start, problem.inner, rows, columns, parts.data());
    for (int64_t column = 0; column < columns; ++column) {
      double& total = totals[column];
      const double part = parts[column];
      if (takes_max) {
        total = part > total || std::isnan(part) ? part : total;
      } else {  // A stretch may overflow though the mean, or the whole sum, does not.
        total += std::isfinite(part) ? part : wide_sum(start + column, problem.inner, rows);
      }
    }
    checkpoints.pass(kStretchRows);
  }
  const auto divisor =
      static_cast<double>(problem.kind == ReductionKind::kMean ? problem.length : 1);
  std::transform(totals.begin(), totals.begin() + columns, output,
                 [divisor](double total) { return static_cast<float>(total / divisor); });
}

}  // namespace

void reduce(const Kernels& kernels, Team& team, const Reduction& problem) {
  const int64_t inner = problem.inner;
  const int64_t strips = ceil_div(inner, kStripColumns);
  const int64_t cost = problem.length * std::min(inner, kStripColumns) / 2 + kStripColumns;
  team.for_range(problem.outer * strips, cost, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const int64_t matrix = strips == 1 ? index : index / strips;
      const int64_t column = (index - matrix * strips) * kStripColumns;
      reduce_strip(kernels.simd, problem, problem.input + matrix * problem.length * inner + column,
                   std::min(kStripColumns, inner - column),
                   problem.output + matrix * inner + column);
    }
  });
}

}  // namespace ferrule::kernels
