#include "kernels/transpose.h"

#include <algorithm>

#include "kernels/internal/primitives.h"
#include "support/integers.h"

namespace ferrule::kernels {

void transpose(const Kernels& kernels, Team& team, const void* input, int64_t batch, int64_t rows,
               int64_t columns, void* output) {
  if (rows == 0 || columns == 0) {
    return;
  }
  // A piece and its transpose fit the first cache together. It is square unless the matrix is thin.
  constexpr int64_t kSide = 64;
  const int64_t piece_rows = kSide * std::max<int64_t>(kSide / columns, 1);
  const int64_t piece_columns = kSide * std::max<int64_t>(kSide / rows, 1);
  const int64_t down = ceil_div(rows, piece_rows);
  const int64_t across = ceil_div(columns, piece_columns);
  const int64_t cost = std::min(rows, piece_rows) * std::min(columns, piece_columns);
  team.for_range(batch * down * across, cost, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      const int64_t matrix = index / (down * across) * rows * columns;
      const int64_t row = index % down * piece_rows;
      const int64_t column = index / down % across * piece_columns;
      kernels.simd.transpose(static_cast<const float*>(input) + matrix + row * columns + column,
                             columns, std::min(piece_rows, rows - row),
                             std::min(piece_columns, columns - column),
                             static_cast<float*>(output) + matrix + column * rows + row, rows);
    }
  });
}

}  // namespace ferrule::kernels
