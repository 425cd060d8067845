#pragma once

// Products with block weights. A tile is up to kBlockTileRows rows by one panel.

#include "kernels/internal/block_layout.h"
#include "kernels/simd/integers.h"
#include "kernels/simd/multiply.h"

HWY_BEFORE_NAMESPACE();
namespace ferrule::kernels::FERRULE_ISA {

/// How far ahead of the codes at hand memory is asked for. Panels follow each other, so this runs
/// on into the next.
inline constexpr int kCodeBytesAhead = 2048;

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
      prefetch_beyond(words, kCodeBytesAhead / 4);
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
      prefetch_beyond(words + line, kCodeBytesAhead);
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

template <int kBits, int kRows>
HWY_INLINE void sum_floats(const BlockPanel<kBits>& panel, const float* rows, int64_t stride,
                           Sums<kRows, kPanelVectors>& sums) {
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

/// The products of a group with 32 half bytes of each column, in two int16 for each. They cannot
/// overflow: 16 x 15 x 127 is 30,480. Of 8-bit codes it takes the halves at `shift`.
///
/// With 16 registers, 4 rows x 2 vectors: 8 sums, 2 of codes, a mask, a broadcast and a product.
template <int kBits, int kRows>
HWY_INLINE Sums<kRows, kPanelVectors> sum_half_bytes(const float* words, int shift,
                                                     const ByteGroup* group, int64_t stride) {
  Sums<kRows, kPanelVectors> sums;
  FERRULE_UNROLL
  for (int64_t quad = 0; quad < ByteGroup::kSize / 4; ++quad) {
    const float* word = words + (kBits == 4 ? quad / 2 : quad) * kPanelWidth;
    Vector codes[kPanelVectors];
    FERRULE_UNROLL
    for (int64_t v = 0; v < kPanelVectors; ++v) {
      const int distance = kBits == 4 ? static_cast<int>(quad % 2 * 4) : shift;
      codes[v] = keep_bits(shift_right(load(word + v * kLanes), distance), 0x0F0F0F0F);
    }
    sums.for_each([&](Vector& sum, int row, int v) FERRULE_LAMBDA {
      sum = add_byte_products(codes[v], splat_word(group[row * stride].codes + 4 * quad), sum);
    });
  }
  return sums;
}

/// An 8-bit code is taken as two of 4 bits, since whole bytes would overflow the 16-bit sums.
template <int kBits, int kRows>
HWY_INLINE void sum_bytes(const BlockPanel<kBits>& panel, const ByteGroup* groups, int64_t stride,
                          Sums<kRows, kPanelVectors>& sums) {
  constexpr int kGroupWords = kBits * ByteGroup::kSize / 32;
  const int to_block =
      std::countr_zero(static_cast<uint64_t>(panel.shape.block / ByteGroup::kSize));
  const int64_t count = ceil_div(panel.shape.depth, ByteGroup::kSize);
  const float* words = panel.codes;
  for (int64_t index = 0; index < count; ++index, words += int64_t{kGroupWords} * kPanelWidth) {
    BlockPanel<kBits>::template prefetch_words<kGroupWords>(words);
    const ByteGroup* group = groups + index;
    const int64_t block = index >> to_block;
    const auto high = sum_half_bytes<kBits, kRows>(words, 4, group, stride);
    Vector scales[kPanelVectors];
    FERRULE_UNROLL
    for (int v = 0; v < kPanelVectors; ++v) {
      scales[v] = panel.scales.at(block, v);
    }
    sums.for_each([&](Vector& sum, int row, int v) FERRULE_LAMBDA {
      const ByteGroup& own = group[row * stride];
      const Vector centred =
          hn::MulAdd(sum_of_pair(high.at[row][v]), splat(own.scale), splat(own.offset));
      sum = hn::MulAdd(centred, kBits == 8 ? hn::Mul(scales[v], splat(16)) : scales[v], sum);
    });
    if constexpr (kBits == 8) {
      const auto low = sum_half_bytes<kBits, kRows>(words, 0, group, stride);
      sums.for_each([&](Vector& sum, int row, int v) FERRULE_LAMBDA {
        const Vector rest = hn::Mul(sum_of_pair(low.at[row][v]), splat(group[row * stride].scale));
        sum = hn::MulAdd(rest, scales[v], sum);
      });
    }
    if (panel.zeros) {
      FERRULE_UNROLL
      for (int v = 0; v < kPanelVectors; ++v) {
        const Vector excess = hn::Sub(panel.zeros.at(block, v), splat(BlockPanel<kBits>::kMiddle));
        scales[v] = hn::Mul(scales[v], hn::Mul(excess, splat(1.0F / 8)));
      }
      sums.for_each([&](Vector& sum, int row, int v) FERRULE_LAMBDA {
        sum = hn::MulAdd(splat(group[row * stride].offset), scales[v], sum);
      });
    }
  }
}

/// Computes the walk's next tile, which starts at `row`.
template <int kBits, int kRows>
HWY_NOINLINE void multiply_block_tile(Walk& walk, const BlockOperands& operands,
                                      const BlockPanel<kBits>& panel, int64_t row) {
  const Product& product = walk.product;
  Sums<kRows, kPanelVectors> sums;
  if (operands.groups != nullptr) {
    sum_bytes(panel, operands.groups + row * operands.stride, operands.stride, sums);
  } else {
    sum_floats(panel, operands.rows + row * operands.stride, operands.stride, sums);
  }
  finish_tile(walk, sums);
  walk.activation.second_pass(walk.output, product.c_stride, kRows, walk.columns);
  walk.output += kRows * product.c_stride;
  if (walk.residual != nullptr) {
    walk.residual += kRows * product.epilogue.residual_stride;
  }
}

template <int kBits>
void multiply_block_panels(const Product& product, const BlockOperands& operands) {
  constexpr std::array kTiles = {multiply_block_tile<kBits, 1>, multiply_block_tile<kBits, 2>,
                                 multiply_block_tile<kBits, 3>, multiply_block_tile<kBits, 4>};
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

inline void multiply_blocks(const Product& product, const BlockOperands& operands) {
  operands.weights.shape.bits == 4 ? multiply_block_panels<4>(product, operands)
                                   : multiply_block_panels<8>(product, operands);
}

}  // namespace ferrule::kernels::FERRULE_ISA
HWY_AFTER_NAMESPACE();
