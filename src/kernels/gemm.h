#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/team.h"
#include "kernels/activation.h"
#include "kernels/block_weights.h"
#include "kernels/kernels.h"
#include "kernels/matrix.h"

namespace ferrule::kernels {

size_t packed_gemm_bytes(const Kernels& kernels, int64_t depth, int64_t columns);

/// Packs the [depth, columns] matrix `weights` for `gemm`. Weights stored as [columns, depth] are
/// the view `{data, 1, depth}`.
void pack_gemm(const Kernels& kernels, Team& team, MatrixView weights, int64_t depth,
               int64_t columns, float* packed);

/// Writes the `depth` weights of one column of a packed matrix, on the calling thread.
void unpack_gemm_column(const Kernels& kernels, const float* packed, int64_t depth, int64_t column,
                        float* output);

/// c[rows, columns] = epilogue(alpha * a[rows, depth] * weights[depth, columns])
struct Gemm {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  const float* a = nullptr;
  int64_t a_stride = 0;                  ///< Between rows.
  const float* weights = nullptr;        ///< From `pack_gemm`, for the same depth and columns.
  const BlockWeights* blocks = nullptr;  ///< In place of `weights`.
  /// With block weights, each 32 elements of a row of `a` may be rounded to whole multiples of a
  /// 127th of their largest magnitude. A row that is not finite then gives NaN.
  bool may_round = false;
  float* c = nullptr;
  int64_t c_stride = 0;  ///< Between rows.
  float alpha = 1;
  Epilogue epilogue;
};

inline constexpr size_t kMostGemms = 4;

/// Depends on the sizes and the kinds of weights, and suffices for any team of up to `threads`.
size_t gemm_scratch_bytes(const Kernels& kernels, std::span<const Gemm> problems, int threads);

/// Computes 1 to `kMostGemms` products, all of the same `a`, as one job.
void gemm(const Kernels& kernels, Team& team, std::span<const Gemm> problems, std::byte* scratch);

/// One product with float weights, which needs no scratch.
void gemm(const Kernels& kernels, Team& team, const Gemm& problem);

}  // namespace ferrule::kernels
