#include "kernels/pooling.h"

#include "kernels/internal/primitives.h"
#include "kernels/internal/window_rows.h"

namespace ferrule::kernels {

void pool(const Kernels& kernels, Team& team, const Pooling& problem) {
  const WindowRow whole{.height = problem.height,
                        .width = problem.width,
                        .channels = problem.channels,
                        .image = problem.input,
                        .output = problem.output,
                        .output_stride = problem.channels};
  for_each_window_row(team, problem.batch, whole, [&](const WindowRow& row, int64_t /*pixel*/) {
    if (problem.kind == PoolingKind::kMax) {
      kernels.simd.max_pool(row);
    } else {
      kernels.simd.average_pool(row, problem.kind == PoolingKind::kAverageCountingPadding);
    }
  });
}

}  // namespace ferrule::kernels
