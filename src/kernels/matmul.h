#pragma once

#include <cstddef>
#include <cstdint>

#include "base/team.h"
#include "kernels/kernels.h"
#include "kernels/matrix.h"

namespace ferrule::kernels {

/// For each of `batch` pairs of matrices known only at run time:
/// c[rows, columns] = alpha * a[rows, depth] * b[depth, columns]
struct Matmul {
  int64_t batch = 1;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  MatrixView a;
  MatrixView b;
  /// For each pair, where its matrix starts relative to `a.data`; repeating an offset broadcasts.
  /// Null means that pair i starts at i * rows * depth.
  const int64_t* a_offsets = nullptr;
  const int64_t* b_offsets = nullptr;  ///< Likewise; null means i * depth * columns.
  float* c = nullptr;                  ///< Dense [batch, rows, columns].
  float alpha = 1;
};

/// Depends on the sizes alone, and suffices for any team of up to `threads`.
size_t matmul_scratch_bytes(const Kernels& kernels, const Matmul& problem, int threads);

void matmul(const Kernels& kernels, Team& team, const Matmul& problem, std::byte* scratch);

}  // namespace ferrule::kernels
