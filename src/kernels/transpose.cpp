#include "kernels/transpose.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "kernels/internal/primitives.h"
#include "support/integers.h"

namespace ferrule::kernels {
namespace {

/// For the widths that have no primitive. Strides count elements.
template <int kWidth>
void transpose_piece(const std::byte* input, int64_t input_stride, int64_t rows, int64_t columns,
                     std::byte* output, int64_t output_stride) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      std::memcpy(output + (column * output_stride + row) * kWidth,
                  input + (row * input_stride + column) * kWidth, kWidth);
    }
  }
}

constexpr std::array kPiecesByLog2Width = {transpose_piece<1>, transpose_piece<2>,
                                           transpose_piece<4>, transpose_piece<8>,
                                           transpose_piece<16>};

}  // namespace

void transpose(const Kernels& kernels, Team& team, size_t width, const void* input, int64_t batch,
               int64_t rows, int64_t columns, void* output) {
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
      const auto* from =
          static_cast<const std::byte*>(input) + (matrix + row * columns + column) * width;
      auto* to = static_cast<std::byte*>(output) + (matrix + column * rows + row) * width;
      const int64_t high = std::min(piece_rows, rows - row);
      const int64_t wide = std::min(piece_columns, columns - column);
      if (width == sizeof(float)) {
        kernels.simd.transpose(reinterpret_cast<const float*>(from), columns, high, wide,
                               reinterpret_cast<float*>(to), rows);
      } else {
        kPiecesByLog2Width[std::countr_zero(width)](from, columns, high, wide, to, rows);
      }
    }
  });
}

}  // namespace ferrule::kernels
