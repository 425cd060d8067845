#include "kernels/internal/tiling.h"

#include <algorithm>

#include "kernels/internal/product.h"
#include "support/integers.h"

namespace ferrule::kernels {
namespace {

// In multiply-adds: some microseconds, against a fraction of one to hand a piece over.
constexpr int64_t kSmallestPiece = 128 << 10;

// Enough that a thread which is held up leaves little for the others to wait on.
constexpr int64_t kPiecesPerThread = 8;

// Weights of up to this many floats stay in the second cache. Then nothing is gained by reusing a
// panel for many rows, and a few rows at a time stay in the first.
constexpr int64_t kCachedWeights = 48 << 10;
constexpr int64_t kRowsForCachedWeights = 8 * kTileRows;

struct Range {
  int64_t begin;
  int64_t length;
};

/// Part `index` of `parts` nearly equal parts of `count`, which are cut at multiples of `unit`.
Range part_of(int64_t count, int64_t unit, int64_t parts, int64_t index) {
  const int64_t units = ceil_div(count, unit);
  const int64_t begin = units * index / parts * unit;
  return {begin, std::min(units * (index + 1) / parts * unit, count) - begin};
}

/// How many pieces to cut work of so many multiply-adds into.
int64_t wanted_pieces(int64_t multiply_adds, int threads) {
  return threads == 1
             ? 1
             : std::clamp<int64_t>(multiply_adds / kSmallestPiece, 1, threads * kPiecesPerThread);
}

}  // namespace

Tiling::Tiling(const Primitives& simd, const ProductSizes& sizes, int threads)
    : sizes_(sizes),
      panel_width_(simd.panel_width),
      column_unit_(simd.panel_width * (sizes.rows <= kStreamingRows ? kStreams : 1)) {
  if (sizes.count == 0 || sizes.rows == 0 || sizes.columns == 0) {
    return;
  }
  const int64_t weights = sizes.depth * sizes.columns;
  const int64_t column_units = ceil_div(sizes.columns, column_unit_);
  const bool rereads_rows = sizes.columns > panel_width_;
  row_blocks_ = ceil_div(
      sizes.rows, rereads_rows && weights <= kCachedWeights ? kRowsForCachedWeights : kMostRows);
  column_blocks_ = ceil_div(column_units, kMostColumns / column_unit_);

  // Reading a weight from memory takes as long as several multiply-adds.
  const int64_t work = sizes.count * weights * std::max<int64_t>(sizes.rows, kTileRows);
  const int64_t wanted = ceil_div(wanted_pieces(work, threads), sizes.count);
  column_blocks_ = std::clamp(ceil_div(wanted, row_blocks_), column_blocks_, column_units);
  row_blocks_ =
      std::clamp(ceil_div(wanted, column_blocks_), row_blocks_, ceil_div(sizes.rows, kTileRows));

  // A thread takes neighbouring blocks, and so reads only its share of the larger operand.
  rows_outermost_ = sizes.rows > sizes.columns;
}

OutputBlock Tiling::block(int64_t index) const {
  const int64_t within = index % (row_blocks_ * column_blocks_);
  const Range rows = part_of(sizes_.rows, kTileRows, row_blocks_,
                             rows_outermost_ ? within / column_blocks_ : within % row_blocks_);
  const Range columns = part_of(sizes_.columns, column_unit_, column_blocks_,
                                rows_outermost_ ? within % column_blocks_ : within / row_blocks_);
  return {index / (row_blocks_ * column_blocks_), rows.begin, rows.length, columns.begin,
          columns.length};
}

Product Tiling::product(int64_t index, const float* weights, WeightType type) const {
  const auto weights_of = [&](const OutputBlock& part) {
    return weights + (part.product * round_up(sizes_.columns, panel_width_) + part.column) *
                         sizes_.depth / weights_in_float(type);
  };
  const OutputBlock part = block(index);
  return {.rows = part.rows,
          .columns = part.columns,
          .b = weights_of(part),
          .b_type = type,
          .panel_stride = sizes_.depth * panel_width_ / weights_in_float(type),
          .upcoming = index + 1 < blocks() ? weights_of(block(index + 1)) : nullptr};
}

}  // namespace ferrule::kernels
