#pragma once

#include <cstdint>

namespace ferrule::kernels {

/// A matrix whose element (i, j) is `data[i * row_stride + j * column_stride]`. Swapping the
/// strides transposes it. Kernels are fastest when one of them is 1.
struct MatrixView {
  const float* data = nullptr;
  int64_t row_stride = 0;
  int64_t column_stride = 1;

  /// The part that starts at the given element.
  MatrixView from(int64_t row, int64_t column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
};

/// How packed weights are stored. Kernels widen the narrow types as they read them.
enum class WeightType : uint8_t { kFloat32, kFloat16, kBfloat16 };

/// How many weights take the room of a float.
constexpr int weights_in_float(WeightType type) {
  return type == WeightType::kFloat32 ? 1 : 2;
}

/// Whether two [rows, columns] matrices have the same bits.
bool same_elements(MatrixView a, MatrixView b, int64_t rows, int64_t columns);

}  // namespace ferrule::kernels
