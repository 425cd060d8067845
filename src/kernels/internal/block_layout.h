#pragma once

#include <cstdint>

#include "kernels/block_weights.h"

// How block weights, and the activations that meet them, lie in memory.

namespace ferrule::kernels {

/// Where a word holds its code `index`. The low halves of its bytes are the first four 4-bit codes
/// and the high halves the others, so that one mask gives the partners of four activations.
constexpr int code_shift(int bits, int index) {
  return bits == 8 ? 8 * index : 8 * (index % 4) + 4 * (index / 4);
}

/// The words in a column of a table. A halved one has an even block in the lower half of each.
inline int64_t table_words(const BlockShape& shape, bool halved) {
  return halved ? (shape.blocks() + 1) / 2 : shape.blocks();
}

/// Activations that are rounded to whole multiples, from -127 to 127, of one scale.
struct ByteGroup {
  static constexpr int kSize = 32;

  int8_t codes[kSize];
  float scale;
  float offset;  ///< Their sum times -8: what the middle of 4-bit codes adds to a product.
};

/// The most rows in the tile of a product with block weights.
inline constexpr int kBlockTileRows = 4;

/// The operands of a `Product` with block weights, whose other fields keep their meaning.
struct BlockOperands {
  const BlockWeights& weights;
  int64_t column;  ///< The first, which starts a panel.
  /// The rows, rounded. They have a group for each 32 codes of a column, and blocks are no smaller.
  const ByteGroup* groups = nullptr;
  /// Otherwise the rows as they are. Their depth is whole blocks.
  const float* rows = nullptr;
  int64_t stride = 0;  ///< Between the rows of either.
};

}  // namespace ferrule::kernels
