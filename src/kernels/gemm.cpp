#include "kernels/gemm.h"

#include <algorithm>
#include <array>

#include "kernels/internal/block_layout.h"
#include "kernels/internal/product.h"
#include "kernels/internal/scratch.h"
#include "kernels/internal/tiling.h"
#include "support/integers.h"

namespace ferrule::kernels {
namespace {

enum class GemmMethod {
  kFloats,
  kRoundedRows,   ///< Block weights, in integers.
  kFewRows,       ///< Block weights, decoded in registers.
  kDecodedPanels  ///< Block weights, decoded into scratch for many rows to share.
};

GemmMethod method_of(const Gemm& problem) {
  if (problem.blocks == nullptr) {
    return GemmMethod::kFloats;
  }
  const int64_t block = problem.blocks->shape.block;
  if (problem.may_round && block >= ByteGroup::kSize) {
    return GemmMethod::kRoundedRows;
  }
  return problem.rows <= kBlockTileRows && problem.depth % block == 0 ? GemmMethod::kFewRows
                                                                      : GemmMethod::kDecodedPanels;
}

struct GemmSpace {
  int64_t row_groups = 0;    ///< 0 if no product rounds its rows.
  int64_t panel_floats = 0;  ///< For each seat.
  ByteGroup* groups;
  float* panels;
  size_t bytes;

  GemmSpace(const Primitives& simd, std::span<const Gemm> problems, int threads,
            std::byte* memory) {
    for (const Gemm& problem : problems) {
      if (method_of(problem) == GemmMethod::kRoundedRows) {
        row_groups = ceil_div(problem.depth, ByteGroup::kSize);
      } else if (method_of(problem) == GemmMethod::kDecodedPanels) {
        const int64_t depth = round_up(problem.depth, problem.blocks->shape.block);
        panel_floats = std::max(panel_floats, depth * simd.panel_width);
      }
    }
    ScratchLayout layout(memory);
    groups = layout.take<ByteGroup>(problems[0].rows * row_groups);
    panels = layout.take<float>(threads * panel_floats);
    bytes = layout.bytes();
  }
};

void multiply_decoded(const Primitives& simd, const Gemm& problem, const OutputBlock& block,
                      const Product& whole, float* panel) {
  for (int64_t column = 0; column < block.columns; column += simd.panel_width) {
    simd.decode_panel(*problem.blocks, block.column + column, panel);
    Product product = whole;
    product.columns = std::min<int64_t>(simd.panel_width, block.columns - column);
    product.b = panel;
    product.c += column;
    product.epilogue = epilogue_from(whole.epilogue, 0, column);
    multiply_matrix(simd, problem.a + block.row * problem.a_stride, problem.a_stride, problem.depth,
                    product);
  }
}

void multiply_output_block(const Kernels& kernels, const Gemm& problem, const Tiling& tiling,
                           int64_t index, const GemmSpace& space, int seat) {
  const Primitives& simd = kernels.simd;
  const OutputBlock block = tiling.block(index);
  const GemmMethod method = method_of(problem);
  Product product = method == GemmMethod::kFloats
                        ? tiling.product(index, problem.weights, problem.weight_type)
                        : Product{.rows = block.rows, .columns = block.columns};
  product.c = problem.c + block.row * problem.c_stride + block.column;
  product.c_stride = problem.c_stride;
  product.alpha = problem.alpha;
  product.epilogue =
      epilogue_from(with_stride(problem.epilogue, problem.columns), block.row, block.column);
  const float* rows = problem.a + block.row * problem.a_stride;
  switch (method) {
    case GemmMethod::kFloats:
      return multiply_matrix(simd, rows, problem.a_stride, problem.depth, product);
    case GemmMethod::kRoundedRows:
      return kernels.integers.multiply_blocks(
          product, {.weights = *problem.blocks,
                    .column = block.column,
                    .groups = space.groups + block.row * space.row_groups,
                    .stride = space.row_groups});
    case GemmMethod::kFewRows:
      return simd.multiply_blocks(product,
                                  {*problem.blocks, block.column, nullptr, rows, problem.a_stride});
    case GemmMethod::kDecodedPanels:
      return multiply_decoded(simd, problem, block, product,
                              space.panels + seat * space.panel_floats);
  }
}

}  // namespace

size_t gemm_scratch_bytes(const Kernels& kernels, std::span<const Gemm> problems, int threads) {
  return GemmSpace(kernels.simd, problems, threads, nullptr).bytes;
}

void gemm(const Kernels& kernels, Team& team, std::span<const Gemm> problems, std::byte* scratch) {
  const Primitives& simd = kernels.simd;
  const GemmSpace space(simd, problems, team.size(), scratch);
  if (const Gemm& first = problems[0]; space.row_groups > 0) {
    team.for_range(first.rows, first.depth, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        simd.round_to_bytes(first.a + row * first.a_stride, first.depth,
                            space.groups + row * space.row_groups);
      }
    });
  }
  std::array<Tiling, kMostGemms> tilings;
  int64_t blocks = 0;
  for (size_t which = 0; which < problems.size(); ++which) {
    const Gemm& problem = problems[which];
    tilings.at(which) =
        Tiling(simd, {1, problem.rows, problem.columns, problem.depth}, team.size());
    blocks += tilings[which].blocks();
  }
  team.for_each(blocks, [&](int64_t index, int seat) {
    size_t which = 0;
    for (; index >= tilings[which].blocks(); ++which) {
      index -= tilings[which].blocks();
    }
    multiply_output_block(kernels, problems[which], tilings[which], index, space, seat);
  });
}

void gemm(const Kernels& kernels, Team& team, const Gemm& problem) {
  gemm(kernels, team, {&problem, 1}, nullptr);
}

}  // namespace ferrule::kernels
