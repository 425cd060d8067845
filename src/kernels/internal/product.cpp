#include "kernels/internal/product.h"

#include <algorithm>
#include <array>

#include "base/cancellation.h"
#include "support/integers.h"

namespace ferrule::kernels {
namespace {

/// The length of the fewest equal parts of `count` that are no longer than `most`.
int64_t even_part(int64_t count, int64_t most) {
  return ceil_div(count, ceil_div(count, most));
}

void fill_panel(const Primitives& simd, MatrixView source, int64_t depth, int64_t width,
                float* panel) {
  if (source.column_stride == 1) {
    simd.fill_panel(source.data, source.row_stride, depth, width, panel);
    return;
  }
  if (width < simd.panel_width) {
    std::fill_n(panel, depth * simd.panel_width, 0.0F);
  }
  copy_matrix(simd, source, depth, width, panel, simd.panel_width);
}

}  // namespace

int64_t packed_floats(const Primitives& simd, int64_t depth, int64_t columns) {
  return depth * round_up(columns, simd.panel_width);
}

void copy_matrix(const Primitives& simd, MatrixView matrix, int64_t depth, int64_t columns,
                 float* output, int64_t stride) {
  if (matrix.row_stride == 1) {
    simd.transpose(matrix.data, matrix.column_stride, columns, depth, output, stride);
    return;
  }
  for (int64_t row = 0; row < depth; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      output[row * stride + column] = *matrix.from(row, column).data;
    }
  }
}

void pack_panels(const Primitives& simd, MatrixView matrix, int64_t depth, int64_t columns,
                 float* panels) {
  constexpr int64_t kRowsBetweenChecks = 4096;
  for (int64_t column = 0; column < columns; column += simd.panel_width) {
    const int64_t width = std::min<int64_t>(simd.panel_width, columns - column);
    for (int64_t row = 0; row < depth; row += kRowsBetweenChecks) {
      if (row > 0) {
        check_cancelled();
      }
      fill_panel(simd, matrix.from(row, column), std::min(kRowsBetweenChecks, depth - row), width,
                 panels + column * depth + row * simd.panel_width);
    }
  }
}

Epilogue with_stride(Epilogue epilogue, int64_t dense_stride) {
  if (epilogue.residual_stride == 0) {
    epilogue.residual_stride = dense_stride;
  }
  return epilogue;
}

Epilogue epilogue_from(Epilogue epilogue, int64_t row, int64_t column) {
  if (epilogue.bias != nullptr) {
    epilogue.bias += column;
  }
  if (epilogue.residual != nullptr) {
    epilogue.residual += row * epilogue.residual_stride + column;
  }
  return epilogue;
}

void multiply_in_slices(const Primitives& simd, void (*multiply)(const Product&),
                        const Product& product) {
  const RowTable& a = product.a;
  if (a.segments * a.depth <= simd.panel_depth) {
    multiply(product);
    return;
  }
  // A slice is part of one segment, or several whole ones.
  const int64_t slice_depth = even_part(a.depth, simd.panel_depth);
  const int64_t slice_segments =
      even_part(a.segments, std::max<int64_t>(simd.panel_depth / a.depth, 1));

  const int64_t row_floats = simd.panel_width / weights_in_float(product.b_type);
  Product slice = product;
  Checkpoints checkpoints;
  for (int64_t segment = 0; segment < a.segments; segment += slice_segments) {
    for (int64_t offset = 0; offset < a.depth; offset += slice_depth) {
      slice.a.pointers = a.pointers + segment * a.segment_stride;
      slice.a.segments = std::min(slice_segments, a.segments - segment);
      slice.a.depth = std::min(slice_depth, a.depth - offset);
      slice.a_offset = product.a_offset + offset;
      const float* next = slice.b + slice.a.segments * slice.a.depth * row_floats;
      const bool is_last =
          segment + slice_segments >= a.segments && offset + slice_depth >= a.depth;
      slice.upcoming = is_last ? product.upcoming : next;
      slice.epilogue.activation = is_last ? product.epilogue.activation : Activation{};
      multiply(slice);
      checkpoints.pass(slice.a.segments * slice.a.depth);
      slice.b = next;
      slice.epilogue = {.residual = product.c, .residual_stride = product.c_stride};
    }
  }
}

void multiply_matrix(const Primitives& simd, const float* a, int64_t a_stride, int64_t depth,
                     Product product) {
  std::array<const float*, kMostRows> pointers;
  for (int64_t row = 0; row < product.rows; ++row) {
    pointers[row] = a + row * a_stride;
  }
  product.a = {.pointers = pointers.data(), .depth = depth};
  multiply_in_slices(simd, simd.multiply, product);
}

}  // namespace ferrule::kernels
