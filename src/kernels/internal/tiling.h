#pragma once

#include <cstdint>

#include "kernels/internal/primitives.h"

namespace ferrule::kernels {

/// `count` products of [rows, depth] by [depth, columns].
struct ProductSizes {
  int64_t count = 1;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
};

/// One thread's piece of work: a rectangle of the output of one product.
struct OutputBlock {
  int64_t product;
  int64_t row;
  int64_t rows;    ///< At most kMostRows.
  int64_t column;  ///< The start of a panel.
  int64_t columns;
};

/// Cuts products into blocks that suit the caches and keep a team busy. It never cuts the depth,
/// so the result does not depend on it.
class Tiling {
 public:
  /// The most columns in a block, on every instruction set.
  static constexpr int64_t kMostColumns = 192;

  /// No blocks.
  Tiling() = default;
  Tiling(const Primitives& simd, const ProductSizes& sizes, int threads);

  int64_t blocks() const { return sizes_.count * row_blocks_ * column_blocks_; }
  OutputBlock block(int64_t index) const;

  /// The part of a product that makes a block, given where the products' packed weights start.
  /// The caller adds the left operand, the output and the epilogue.
  Product product(int64_t index, const float* weights,
                  WeightType type = WeightType::kFloat32) const;

 private:
  ProductSizes sizes_;
  int64_t panel_width_ = 0;
  int64_t column_unit_ = 0;  // Blocks are made of this many columns, and of kTileRows rows.
  int64_t row_blocks_ = 0;
  int64_t column_blocks_ = 0;
  bool rows_outermost_ = false;
};

}  // namespace ferrule::kernels
