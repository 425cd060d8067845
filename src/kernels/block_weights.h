#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/team.h"
#include "kernels/kernels.h"
#include "kernels/matrix.h"

// Weights of 4 or 8 bits. Each column is cut into blocks, and a weight is (code - zero point) times
// scale, both of which belong to its block.

namespace ferrule::kernels {

struct BlockShape {
  int64_t depth = 0;
  int64_t columns = 0;
  int64_t bits = 4;
  int64_t block = 32;  ///< A power of two from 16 on. The last of a column is stored whole.

  int64_t blocks() const { return (depth + block - 1) / block; }
  /// The codes of a column, in words of 32 bits.
  int64_t words() const { return blocks() * block * bits / 32; }
};

/// A number for each block of each column.
struct BlockTable {
  const float* data = nullptr;  ///< From `pack_block_table`.
  bool is_halved = false;       ///< Only the upper 16 bits of each are kept.
};

struct BlockWeights {
  BlockShape shape;
  const float* codes = nullptr;  ///< From `pack_block_codes`.
  BlockTable scales;
  BlockTable zeros;  ///< Without data, all are 2^(bits - 1).
};

size_t packed_block_codes_bytes(const Kernels& kernels, const BlockShape& shape);

/// Packs dense [columns, words], with the low bits of each byte first.
void pack_block_codes(const Kernels& kernels, Team& team, const BlockShape& shape,
                      const uint8_t* codes, float* packed);

/// Whether halving loses nothing. It spares a tenth of the traffic of 4-bit weights.
bool can_be_halved(std::span<const float> values);

size_t packed_block_table_bytes(const Kernels& kernels, const BlockShape& shape, bool halved);

/// Packs dense [columns, blocks].
void pack_block_table(const Kernels& kernels, Team& team, const BlockShape& shape, bool halved,
                      const float* values, float* packed);

/// Writes the `depth` weights of one column, on the calling thread.
void decode_block_column(const Kernels& kernels, const BlockWeights& weights, int64_t column,
                         float* output);

/// The block of `quantize_blocks`.
inline constexpr int64_t kQuantizedBlock = 32;

/// Quantises a [depth, columns] matrix to what the two packing functions take, with the default
/// zero points and with scales that can be halved. The scale of a block that is not finite is NaN.
void quantize_blocks(const Kernels& kernels, Team& team, MatrixView weights,
                     const BlockShape& shape, uint8_t* codes, float* scales);

}  // namespace ferrule::kernels
