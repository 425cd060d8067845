#include "kernels/internal/window_rows.h"

#include <algorithm>

#include "support/integers.h"

namespace ferrule::kernels {

void for_each_window_row(Team& team, int64_t batch, const WindowRow& whole,
                         FunctionRef<void(const WindowRow&, int64_t)> body) {
  // Rows are cut too, since a 1-D problem has only one.
  constexpr int64_t kPiecePixels = 128;
  const int64_t width = whole.width.output;
  const int64_t pieces = ceil_div(width, kPiecePixels);
  const int64_t image_size = whole.height.input * whole.width.input * whole.channels;
  const int64_t cost =
      std::min(width, kPiecePixels) * whole.channels * whole.height.kernel * whole.width.kernel / 4;
  team.for_range(batch * whole.height.output * pieces, cost, [&](int64_t begin, int64_t end) {
    WindowRow row = whole;
    for (int64_t index = begin; index < end; ++index) {
      const int64_t output_row = index / pieces;
      row.image = whole.image + output_row / whole.height.output * image_size;
      row.y = output_row % whole.height.output;
      row.begin = index % pieces * kPiecePixels;
      row.end = std::min(row.begin + kPiecePixels, width);
      row.output = whole.output + output_row * width * whole.output_stride;
      body(row, output_row * width);
    }
  });
}

}  // namespace ferrule::kernels
