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

/// The form of a packed [depth, columns] matrix.
struct GemmPacking {
  int64_t depth = 0;
  int64_t columns = 0;
  WeightType type = WeightType::kFloat32;
};

/// A 16-bit type if that holds every one of the weights exactly and would be faster. So it changes
/// no bit of any result.
WeightType best_weight_type(const Kernels& kernels, Team& team, std::span<const float> weights);

size_t packed_gemm_bytes(const Kernels& kernels, const GemmPacking& packing);

/// Packs `weights` for `gemm`, in float32 or the type from `best_weight_type`. Weights stored as
/// [columns, depth] are the view `{data, 1, depth}`.
void pack_gemm(const Kernels& kernels, Team& team, MatrixView weights, const GemmPacking& packing,
               float* packed);

/// Writes the weights of one column of a packed matrix, on the calling thread.
void unpack_gemm_column(const Kernels& kernels, const float* packed, const GemmPacking& packing,
                        int64_t column, float* output);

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
  WeightType weight_type = WeightType::kFloat32;
};

inline constexpr size_t kMostGemms = 4;

/// Depends on the sizes and the kinds of weights, and suffices for any team of up to `threads`.
size_t gemm_scratch_bytes(const Kernels& kernels, std::span<const Gemm> problems, int threads);

/// Computes 1 to `kMostGemms` products, all of the same `a`, as one job.
void gemm(const Kernels& kernels, Team& team, std::span<const Gemm> problems, std::byte* scratch);

/// One product with float weights, which needs no scratch.
void gemm(const Kernels& kernels, Team& team, const Gemm& problem);

}  // namespace ferrule::kernels
