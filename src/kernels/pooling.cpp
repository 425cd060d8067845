#include "kernels/pooling.h"

#include <algorithm>

#include "kernels/internal/primitives.h"
#include "kernels/internal/window_rows.h"
#include "support/integers.h"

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

void global_average_pool(const Kernels& kernels, Team& team, const float* input, int64_t batch,
                         int64_t pixels, int64_t channels, float* output) {
  constexpr int64_t kPieceChannels = 64;
  const int64_t pieces = ceil_div(channels, kPieceChannels);
  team.for_range(batch * pieces, pixels * kPieceChannels / 2, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const int64_t image = index / pieces;
      const int64_t channel = index % pieces * kPieceChannels;
      kernels.simd.average_columns(input + image * pixels * channels + channel, channels, pixels,
                                   std::min(kPieceChannels, channels - channel),
                                   output + image * channels + channel);
    }
  });
}

}  // namespace ferrule::kernels
