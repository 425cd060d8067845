#pragma once

#include <cstddef>
#include <cstdint>

#include "base/team.h"
#include "kernels/activation.h"
#include "kernels/kernels.h"
#include "kernels/matrix.h"

namespace ferrule::kernels {

size_t packed_gemm_bytes(const Kernels& kernels, int64_t depth, int64_t columns);

/// Packs the [depth, columns] matrix `weights` for `gemm`. Weights stored as [columns, depth] are
/// the view `{data, 1, depth}`.
void pack_gemm(const Kernels& kernels, Team& team, MatrixView weights, int64_t depth,
               int64_t columns, float* packed);

/// c[rows, columns] = epilogue(alpha * a[rows, depth] * weights[depth, columns])
struct Gemm {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  const float* a = nullptr;
  int64_t a_stride = 0;            ///< Between rows.
  const float* weights = nullptr;  ///< From `pack_gemm`, for the same depth and columns.
  float* c = nullptr;
  int64_t c_stride = 0;  ///< Between rows.
  float alpha = 1;
  Epilogue epilogue;
};

/// Needs no scratch.
void gemm(const Kernels& kernels, Team& team, const Gemm& problem);

}  // namespace ferrule::kernels
