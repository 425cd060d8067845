#include "kernels/gemm.h"

#include <algorithm>

#include "kernels/internal/product.h"
#include "kernels/internal/tiling.h"
#include "support/integers.h"

namespace ferrule::kernels {

size_t packed_gemm_bytes(const Kernels& kernels, int64_t depth, int64_t columns) {
  return packed_floats(kernels.simd, depth, columns) * sizeof(float);
}

void pack_gemm(const Kernels& kernels, Team& team, MatrixView weights, int64_t depth,
               int64_t columns, float* packed) {
  const int64_t width = kernels.simd.panel_width;
  team.for_range(ceil_div(columns, width), depth * width, [&](int64_t begin, int64_t end) {
    const int64_t column = begin * width;
    pack_panels(kernels.simd, weights.from(0, column), depth,
                std::min(end * width, columns) - column, packed + column * depth);
  });
}

void gemm(const Kernels& kernels, Team& team, const Gemm& problem) {
  const Tiling tiling(kernels.simd, {1, problem.rows, problem.columns, problem.depth}, team.size());
  const Epilogue epilogue = with_stride(problem.epilogue, problem.columns);
  team.for_each(tiling.blocks(), [&](int64_t index, int /*seat*/) {
    const OutputBlock block = tiling.block(index);
    Product product = tiling.product(index, problem.weights);
    product.c = problem.c + block.row * problem.c_stride + block.column;
    product.c_stride = problem.c_stride;
    product.alpha = problem.alpha;
    product.epilogue = epilogue_from(epilogue, block.row, block.column);
    multiply_matrix(kernels.simd, problem.a + block.row * problem.a_stride, problem.a_stride,
                    problem.depth, product);
  });
}

}  // namespace ferrule::kernels
