#include "kernels/matmul.h"

#include <algorithm>

#include "base/cancellation.h"
#include "kernels/internal/product.h"
#include "kernels/internal/scratch.h"
#include "kernels/internal/tiling.h"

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

}  // namespace

size_t matmul_scratch_bytes(const Kernels& kernels, const Matmul& problem, int threads) {
  return Slices(kernels.simd, problem, nullptr).bytes * threads;
}

void matmul(const Kernels& kernels, Team& team, const Matmul& problem, std::byte* scratch) {
  const Tiling tiling(kernels.simd, {problem.batch, problem.rows, problem.columns, problem.depth},
                      team.size());
  const size_t seat_bytes = matmul_scratch_bytes(kernels, problem, 1);
  team.for_each(tiling.blocks(), [&](int64_t index, int seat) {
    multiply_block(kernels.simd, problem, tiling.block(index),
                   Slices(kernels.simd, problem, scratch + seat * seat_bytes));
  });
}

}  // namespace ferrule::kernels
