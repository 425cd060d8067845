#include "kernels/matrix.h"

#include <algorithm>
#include <bit>

namespace ferrule::kernels {

bool same_elements(MatrixView a, MatrixView b, int64_t rows, int64_t columns) {
  if (a.data == b.data && a.row_stride == b.row_stride && a.column_stride == b.column_stride) {
    return true;
  }
  // Bands of a cache line's columns suit both a matrix and its transpose.
  constexpr int64_t kBand = 16;
  for (int64_t band = 0; band < columns; band += kBand) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = band; column < std::min(band + kBand, columns); ++column) {
        if (std::bit_cast<uint32_t>(*a.from(row, column).data) !=
            std::bit_cast<uint32_t>(*b.from(row, column).data)) {
          return false;
        }
      }
    }
  }
  return true;
}

}  // namespace ferrule::kernels
