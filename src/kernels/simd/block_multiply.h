#pragma once

// Products with block weights. A tile is up to kBlockTileRows rows by one panel.

#include "kernels/internal/block_layout.h"
#include "kernels/simd/integers.h"
#include "kernels/simd/multiply.h"

HWY_BEFORE_NAMESPACE();
namespace ferrule::kernels::FERRULE_ISA {

/// The part of a table that belongs to one panel.
class PanelTable {
 public:
  HWY_INLINE PanelTable(const BlockShape& shape, const BlockTable& table, int64_t column)
      : data_(table.data != nullptr ? table.data + column * table_words(shape, table.is_halved)
                                    : nullptr),
        is_halved_(table.is_halved) {}

  HWY_INLINE explicit operator bool() const { return data_ != nullptr; }

  HWY_INLINE Vector at(int64_t block, int64_t vector) const {
    const float* words = data_ + (is_halved_ ? block >> 1 : block) * kPanelWidth + vector * kLanes;
    if (vector * kLanes % kLineFloats == 0) {
      prefetch_beyond(words, kWeightBytesAhead / 4);
    }
    if (!is_halved_) {
      return load(words);
    }
    return (block & 1) == 0 ? shift_left(load(words), 16) : keep_bits(load(words), 0xFFFF0000);
  }

 private:
  const float* data_;
  bool is_halved_;
};

template <int kBits>
struct BlockPanel {
  static constexpr int kCodesInWord = 32 / kBits;
  static constexpr float kMiddle = 1 << (kBits - 1);

  const BlockShape& shape;
  const float* codes;
  PanelTable scales;
  PanelTable zeros;

  HWY_INLINE BlockPanel(const BlockWeights& weights, int64_t column)
      : shape(weights.shape),
        codes(weights.codes + column * shape.words()),
        scales(shape, weights.scales, column),
        zeros(shape, weights.zeros, column) {}

  /// Calls `body(step of depth, index in its word, weights)` with a vector for each of the panel's.
  template <typename Body>
  HWY_INLINE void decode(const Body& body) const {
    const float* words = codes;
    const int64_t size = shape.block;
    for (int64_t step = 0, block = 0; step < shape.depth; ++block) {
      Vector scale[kPanelVectors];
      Vector offset[kPanelVectors];
      FERRULE_UNROLL
      for (int v = 0; v < kPanelVectors; ++v) {
        scale[v] = scales.at(block, v);
        offset[v] = hn::Neg(hn::Mul(zeros ? zeros.at(block, v) : splat(kMiddle), scale[v]));
      }
      for (const int64_t end = step + size; step < end;
           step += kCodesInWord, words += kPanelWidth) {
        prefetch_words<1>(words);
        FERRULE_UNROLL
        for (int index = 0; index < kCodesInWord; ++index) {
          Vector weights[kPanelVectors];
          FERRULE_UNROLL
          for (int64_t v = 0; v < kPanelVectors; ++v) {
            const Vector moved = shift_right(load(words + v * kLanes), code_shift(kBits, index));
            const Vector code = integers_to_floats(keep_bits(moved, (1U << kBits) - 1));
            weights[v] = hn::MulAdd(code, scale[v], offset[v]);
          }
          body(step + index, index, weights);
        }
      }
    }
  }

  /// Asks for as much as kGroupWords words of each column take.
  template <int kGroupWords>
  static HWY_INLINE void prefetch_words(const float* words) {
    FERRULE_UNROLL
    for (int line = 0; line < kGroupWords * kPanelWidth; line += kLineFloats) {
      prefetch_beyond(words + line, kWeightBytesAhead);
    }
  }
};

template <int kBits>
void decode_panel_of(const BlockWeights& weights, int64_t column, float* panel) {
  BlockPanel<kBits>(weights, column)
      .decode([&](int64_t step, int /*index*/, const Vector* decoded) FERRULE_LAMBDA {
        FERRULE_UNROLL
        for (int64_t v = 0; v < kPanelVectors; ++v) {
          store(decoded[v], panel + step * kPanelWidth + v * kLanes);
        }
      });
}

inline void decode_panel(const BlockWeights& weights, int64_t column, float* panel) {
  (weights.shape.bits == 4 ? decode_panel_of<4> : decode_panel_of<8>)(weights, column, panel);
}

/// Rows as they are, times weights that are decoded in registers.
struct FloatRows {
  template <int kBits, int kRows>
  static HWY_INLINE void sum(const BlockPanel<kBits>& panel, const BlockOperands& operands,
                             int64_t first, Sums<kRows, kPanelVectors>& sums) {
    const int64_t stride = operands.stride;
    const float* rows = operands.rows + first * stride;
    // The sums of one row would wait for each other, so every other step goes to a second set.
    Sums<kRows, kPanelVectors> second;
    panel.decode([&](int64_t step, int index, const Vector* weights) FERRULE_LAMBDA {
      (kRows == 1 && index % 2 == 1 ? second : sums)
          .for_each([&](Vector& sum, int row, int v) FERRULE_LAMBDA {
            sum = hn::MulAdd(splat(rows[row * stride + step]), weights[v], sum);
          });
    });
    if constexpr (kRows == 1) {
      sums.for_each([&](Vector& sum, int row, int v)
                        FERRULE_LAMBDA { sum = hn::Add(sum, second.at[row][v]); });
    }
  }
};

/// Computes the walk's next tile, which starts at `row`.
template <typename Rows, int kBits, int kRows>
HWY_NOINLINE void multiply_block_tile(Walk& walk, const BlockOperands& operands,
                                      const BlockPanel<kBits>& panel, int64_t row) {
  const Product& product = walk.product;
  Sums<kRows, kPanelVectors> sums;
  Rows::sum(panel, operands, row, sums);
  if (walk.columns > kPanelWidth - kLanes) {
    finish_tile(walk, sums);
  } else {
    finish_ragged_tile(walk, sums.spilled().data(), kPanelWidth, kRows);
  }
  walk.activation.second_pass(walk.output, product.c_stride, kRows, walk.columns);
  walk.output += kRows * product.c_stride;
  if (walk.residual != nullptr) {
    walk.residual += kRows * product.epilogue.residual_stride;
  }
}

template <typename Rows, int kBits>
void multiply_block_panels(const Product& product, const BlockOperands& operands) {
  constexpr std::array kTiles = {
      multiply_block_tile<Rows, kBits, 1>, multiply_block_tile<Rows, kBits, 2>,
      multiply_block_tile<Rows, kBits, 3>, multiply_block_tile<Rows, kBits, 4>};
  static_assert(kTiles.size() == kBlockTileRows);
  Walk walk{product, SplitActivation(product.epilogue.activation), nullptr};
  for (int64_t column = 0; column < product.columns; column += kPanelWidth) {
    const BlockPanel<kBits> panel(operands.weights, operands.column + column);
    walk.start_at(column);
    walk.columns = std::min<int64_t>(kPanelWidth, product.columns - column);
    for (int64_t row = 0; row < product.rows; row += kBlockTileRows) {
      kTiles[std::min<int64_t>(kBlockTileRows, product.rows - row) - 1](walk, operands, panel, row);
    }
  }
}

template <typename Rows>
void multiply_blocks(const Product& product, const BlockOperands& operands) {
  operands.weights.shape.bits == 4 ? multiply_block_panels<Rows, 4>(product, operands)
                                   : multiply_block_panels<Rows, 8>(product, operands);
}

}  // namespace ferrule::kernels::FERRULE_ISA
HWY_AFTER_NAMESPACE();
