// Codes and tables are packed as float weights are, in panels, but a 32-bit word at a time. So a
// lane is a column, and a block needs one scale vector and no sums across lanes.

#include "kernels/block_weights.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "kernels/internal/block_layout.h"
#include "kernels/internal/product.h"
#include "support/integers.h"

namespace ferrule::kernels {
namespace {

constexpr uint32_t kUpperHalf = 0xFFFF0000;

/// Swaps the bits of `mask` with those that are `distance` higher.
uint32_t swap_bits(uint32_t word, uint32_t mask, int distance) {
  const uint32_t changed = (word ^ word >> distance) & mask;
  return word ^ changed ^ changed << distance;
}

/// Moves the eight 4-bit codes of a word from their natural order to that of `code_shift`.
float shuffled(float word) {
  const uint32_t halves = swap_bits(std::bit_cast<uint32_t>(word), 0x0000FF00, 8);
  return std::bit_cast<float>(swap_bits(halves, 0x00F000F0, 4));
}

/// Calls `body(first column, columns)` for each panel, in parallel.
void for_each_panel(const Primitives& simd, Team& team, int64_t columns, int64_t column_cost,
                    FunctionRef<void(int64_t, int64_t)> body) {
  const int64_t width = simd.panel_width;
  team.for_range(ceil_div(columns, width), width * column_cost, [&](int64_t begin, int64_t end) {
    for (int64_t column = begin * width; column < end * width; column += width) {
      body(column, std::min(width, columns - column));
    }
  });
}

/// Word `index` of a column, among panels of `words` words each.
uint32_t word_at(const Primitives& simd, const float* panels, int64_t words, int64_t column,
                 int64_t index) {
  const int64_t lane = column % simd.panel_width;
  return std::bit_cast<uint32_t>(panels[(column - lane) * words + index * simd.panel_width + lane]);
}

float table_entry(const Primitives& simd, const BlockShape& shape, const BlockTable& table,
                  int64_t column, int64_t block) {
  const uint32_t word = word_at(simd, table.data, table_words(shape, table.is_halved), column,
                                table.is_halved ? block / 2 : block);
  if (!table.is_halved) {
    return std::bit_cast<float>(word);
  }
  return std::bit_cast<float>(block % 2 == 0 ? word << 16 : word & kUpperHalf);
}

}  // namespace

size_t packed_block_codes_bytes(const Kernels& kernels, const BlockShape& shape) {
  return packed_floats(kernels.simd, shape.words(), shape.columns) * sizeof(float);
}

void pack_block_codes(const Kernels& kernels, Team& team, const BlockShape& shape,
                      const uint8_t* codes, float* packed) {
  const Primitives& simd = kernels.simd;
  const int64_t words = shape.words();
  const MatrixView view = {reinterpret_cast<const float*>(codes), 1, words};
  for_each_panel(simd, team, shape.columns, words, [&](int64_t column, int64_t columns) {
    float* panel = packed + column * words;
    pack_panels(simd, view.from(0, column), words, columns, panel);
    if (shape.bits == 4) {
      std::transform(panel, panel + words * simd.panel_width, panel, shuffled);
    }
  });
}

bool can_be_halved(std::span<const float> values) {
  return std::ranges::all_of(
      values, [](float value) { return (std::bit_cast<uint32_t>(value) & ~kUpperHalf) == 0; });
}

size_t packed_block_table_bytes(const Kernels& kernels, const BlockShape& shape, bool halved) {
  return packed_floats(kernels.simd, table_words(shape, halved), shape.columns) * sizeof(float);
}

void pack_block_table(const Kernels& kernels, Team& team, const BlockShape& shape, bool halved,
                      const float* values, float* packed) {
  const int64_t blocks = shape.blocks();
  const int64_t words = table_words(shape, halved);
  const int64_t width = kernels.simd.panel_width;
  for_each_panel(kernels.simd, team, shape.columns, blocks, [&](int64_t column, int64_t columns) {
    float* panel = packed + column * words;
    std::fill_n(panel, words * width, 0.0F);
    for (int64_t lane = 0; lane < columns; ++lane) {
      const auto bits_of = [&](int64_t block) {
        return block < blocks ? std::bit_cast<uint32_t>(values[(column + lane) * blocks + block])
                              : 0;
      };
      for (int64_t word = 0; word < words; ++word) {
        panel[word * width + lane] = std::bit_cast<float>(
            halved ? bits_of(2 * word) >> 16 | bits_of(2 * word + 1) : bits_of(word));
      }
    }
  });
}

void decode_block_column(const Kernels& kernels, const BlockWeights& weights, int64_t column,
                         float* output) {
  const Primitives& simd = kernels.simd;
  const BlockShape& shape = weights.shape;
  const int bits = static_cast<int>(shape.bits);
  const int64_t words = shape.words();
  int64_t index = 0;
  for (int64_t first = 0, block = 0; first < shape.depth; first += shape.block, ++block) {
    const float scale = table_entry(simd, shape, weights.scales, column, block);
    const float zero = weights.zeros.data != nullptr
                           ? table_entry(simd, shape, weights.zeros, column, block)
                           : static_cast<float>(1 << (bits - 1));
    const int64_t end = std::min(first + shape.block, shape.depth);
    for (int64_t step = first; step < end;) {
      const uint32_t word = word_at(simd, weights.codes, words, column, index++);
      for (int code = 0; code * bits < 32 && step < end; ++code) {
        const uint32_t value = word >> code_shift(bits, code) & ((1U << bits) - 1);
        output[step++] = (static_cast<float>(value) - zero) * scale;
      }
    }
  }
}

void quantize_blocks(const Kernels& kernels, Team& team, MatrixView weights,
                     const BlockShape& shape, uint8_t* codes, float* scales) {
  const Primitives& simd = kernels.simd;
  const int64_t width = simd.panel_width;
  const int64_t blocks = shape.blocks();
  const int64_t words = shape.words();
  for_each_panel(simd, team, shape.columns, 8 * shape.depth, [&](int64_t column, int64_t columns) {
    std::vector<float> memory((blocks * kQuantizedBlock + words + blocks) * width);
    float* panel = memory.data();
    float* panel_words = panel + blocks * kQuantizedBlock * width;
    float* panel_scales = panel_words + words * width;
    pack_panels(simd, weights.from(0, column), shape.depth, columns, panel);
    simd.quantize_panel(panel, blocks, shape.bits, panel_words, panel_scales);
    simd.transpose(panel_words, width, words, columns,
                   reinterpret_cast<float*>(codes) + column * words, words);
    simd.transpose(panel_scales, width, blocks, columns, scales + column * blocks, blocks);
  });
}

}  // namespace ferrule::kernels
