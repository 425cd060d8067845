#include "kernels/matmul.h"

#include <algorithm>
#include <array>

#include "base/cancellation.h"
#include "kernels/internal/product.h"
#include "kernels/internal/scratch.h"
#include "kernels/internal/tiling.h"
#include "support/integers.h"

namespace ferrule::kernels {
namespace {

/// One thread's copies of a slice of each operand.
struct Slices {
  int64_t depth;
  float* a;
  float* b;
  size_t bytes;

  Slices(const Primitives& simd, const Matmul& problem, std::byte* memory)
      : depth(std::min<int64_t>(problem.depth, simd.panel_depth)) {
    ScratchLayout layout(memory);
    a = layout.take<float>(std::min(problem.rows, kMostRows) * depth);
    b = layout.take<float>(
        packed_floats(simd, depth, std::min(problem.columns, Tiling::kMostColumns)));
    bytes = layout.bytes();
  }
};

MatrixView matrix_of(MatrixView first, const int64_t* offsets, int64_t index, int64_t size) {
  first.data += offsets != nullptr ? offsets[index] : index * size;
  return first;
}

void multiply_block(const Primitives& simd, const Matmul& problem, const OutputBlock& block,
                    const Slices& slices) {
  const MatrixView a =
      matrix_of(problem.a, problem.a_offsets, block.product, problem.rows * problem.depth);
  const MatrixView b =
      matrix_of(problem.b, problem.b_offsets, block.product, problem.depth * problem.columns);
  Product product{
      .rows = block.rows,
      .columns = block.columns,
      .b = slices.b,
      .c = problem.c + (block.product * problem.rows + block.row) * problem.columns + block.column,
      .c_stride = problem.columns,
      .alpha = problem.alpha};
  int64_t done = 0;
  Checkpoints checkpoints;
  do {  // Even a depth of zero has an output to write.
    const int64_t depth = std::min(slices.depth, problem.depth - done);
    pack_panels(simd, b.from(done, block.column), depth, block.columns, slices.b);
    product.panel_stride = depth * simd.panel_width;
    MatrixView rows = a.from(block.row, done);
    if (rows.column_stride != 1) {
      copy_matrix(simd, rows, block.rows, depth, slices.a, depth);
      rows = {slices.a, depth};
    }
    multiply_matrix(simd, rows.data, rows.row_stride, depth, product);
    product.epilogue = {.residual = product.c, .residual_stride = product.c_stride};
    done += depth;
    checkpoints.pass(depth * block.columns);
  } while (done < problem.depth);
}

/// A product of one row or one column, as a [length, depth] matrix times a vector. It reads each
/// element once, so packing would only double the traffic.
struct VectorProduct {
  static constexpr int64_t kPiece = 256;

  const Matmul& problem;
  bool is_row = problem.columns != 1;
  int64_t length = is_row ? problem.columns : problem.rows;

  static MatrixView transposed(MatrixView view) {
    return {view.data, view.column_stride, view.row_stride};
  }

  bool applies() const {
    const MatrixView matrix = is_row ? transposed(problem.b) : problem.a;
    const int64_t step = is_row ? problem.a.column_stride : problem.b.row_stride;
    return (problem.rows == 1 || problem.columns == 1) && problem.alpha == 1 && step == 1 &&
           (matrix.column_stride == 1 || matrix.row_stride == 1);
  }

  void multiply(const Primitives& simd, int64_t pair, int64_t first) const {
    const int64_t depth = problem.depth;
    const MatrixView a = matrix_of(problem.a, problem.a_offsets, pair, problem.rows * depth);
    const MatrixView b = matrix_of(problem.b, problem.b_offsets, pair, depth * problem.columns);
    const MatrixView matrix = (is_row ? transposed(b) : a).from(first, 0);
    const float* vector = is_row ? a.data : b.data;
    const int64_t count = std::min(kPiece, length - first);
    float* output = problem.c + pair * length + first;
    if (matrix.column_stride != 1) {
      // The vector stands for the scores, which mixing only reads.
      return simd.mix_values(
          {1, depth, count, matrix.data, matrix.column_stride, const_cast<float*>(vector)}, output,
          0);
    }
    std::array<float, 8> sums;
    for (int64_t row = 0; row < count; row += std::ssize(sums)) {
      const int64_t rows = std::min(std::ssize(sums), count - row);
      simd.score_keys({1, rows, depth, matrix.from(row, 0).data, matrix.row_stride, sums.data()},
                      vector, 0, 1);
      std::copy_n(sums.begin(), rows, output + row);
    }
  }
};

}  // namespace

size_t matmul_scratch_bytes(const Kernels& kernels, const Matmul& problem, int threads) {
  return Slices(kernels.simd, problem, nullptr).bytes * threads;
}

void matmul(const Kernels& kernels, Team& team, const Matmul& problem, std::byte* scratch) {
  if (const VectorProduct product{problem}; product.applies()) {
    const int64_t pieces = ceil_div(product.length, VectorProduct::kPiece);
    const int64_t cost = std::min(product.length, VectorProduct::kPiece) * problem.depth / 4;
    return team.for_range(problem.batch * pieces, cost, [&](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) {
        product.multiply(kernels.simd, index / pieces, index % pieces * VectorProduct::kPiece);
      }
    });
  }
  const Tiling tiling(kernels.simd, {problem.batch, problem.rows, problem.columns, problem.depth},
                      team.size());
  const size_t seat_bytes = matmul_scratch_bytes(kernels, problem, 1);
  team.for_each(tiling.blocks(), [&](int64_t index, int seat) {
    multiply_block(kernels.simd, problem, tiling.block(index),
                   Slices(kernels.simd, problem, scratch + seat * seat_bytes));
  });
}

}  // namespace ferrule::kernels
