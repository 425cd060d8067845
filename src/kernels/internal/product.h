#pragma once

#include <cstdint>

#include "kernels/internal/primitives.h"
#include "kernels/matrix.h"

// The serial steps that products, convolutions and attention share.

namespace ferrule::kernels {

/// The most rows to multiply at a time. At a panel's depth they take about 300 KiB, and stay in the
/// second cache while panels pass by.
inline constexpr int64_t kMostRows = 34 * kTileRows;

/// The size of a [depth, columns] matrix in panels.
int64_t packed_floats(const Primitives& simd, int64_t depth, int64_t columns);

/// Copies [depth, columns] to a matrix whose rows are contiguous and `stride` apart.
void copy_matrix(const Primitives& simd, MatrixView matrix, int64_t depth, int64_t columns,
                 float* output, int64_t stride);

/// Copies [depth, columns] into `packed_floats` of panels.
void pack_panels(const Primitives& simd, MatrixView matrix, int64_t depth, int64_t columns,
                 float* panels);

/// The same epilogue with its residual stride spelled out, given that of a dense residual.
Epilogue with_stride(Epilogue epilogue, int64_t dense_stride);

/// The epilogue of the part of an output that starts at the given element.
Epilogue epilogue_from(Epilogue epilogue, int64_t row, int64_t column);

/// Has `multiply` take a deep product in slices that suit the cache. The slices follow from the
/// depth alone.
void multiply_in_slices(const Primitives& simd, void (*multiply)(const Product&),
                        const Product& product);

/// `multiply_in_slices` with the plain matrix `a`, of up to kMostRows rows, as the left operand.
void multiply_matrix(const Primitives& simd, const float* a, int64_t a_stride, int64_t depth,
                     Product product);

}  // namespace ferrule::kernels
