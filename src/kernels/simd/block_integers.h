#pragma once

// Products of block weights with rows that are rounded to bytes.

#include "kernels/simd/block_multiply.h"
#include "kernels/simd/dot_products.h"

HWY_BEFORE_NAMESPACE();
namespace ferrule::kernels::FERRULE_ISA {

/// The products of a group of each row with 32 codes of each column: int32 with dot products, and
/// otherwise pairs of int16. `codes_of(words, quad)` makes bytes of the codes that meet four of a
/// group's.
///
/// With 16 registers, 4 rows x 2 vectors: 8 sums, 2 of codes, a mask, a broadcast and a product.
template <int kBits, int kRows, typename Codes>
HWY_INLINE Sums<kRows, kPanelVectors> sum_group(const float* words, const ByteGroup* group,
                                                int64_t stride, const Codes& codes_of) {
  Sums<kRows, kPanelVectors> sums;
  FERRULE_UNROLL
  for (int64_t quad = 0; quad < ByteGroup::kSize / 4; ++quad) {
    const float* word = words + (kBits == 4 ? quad / 2 : quad) * kPanelWidth;
    Vector codes[kPanelVectors];
    FERRULE_UNROLL
    for (int64_t v = 0; v < kPanelVectors; ++v) {
      codes[v] = codes_of(load(word + v * kLanes), quad);
    }
    sums.for_each([&](Vector& sum, int row, int v) FERRULE_LAMBDA {
      const Vector numbers = splat_word(group[row * stride].codes + 4 * quad);
      if constexpr (kHasDotProducts) {
        sum = add_dot_products(codes[v], numbers, sum);
      } else {
        sum = add_byte_products(codes[v], numbers, sum);
      }
    });
  }
  return sums;
}

HWY_INLINE Vector half_bytes(Vector words, bool upper) {
  return keep_bits(upper ? shift_right(words, 4) : words, 0x0F0F0F0F);
}

struct RoundedRows {
  template <int kBits, int kRows>
  static HWY_INLINE void sum(const BlockPanel<kBits>& panel, const BlockOperands& operands,
                             int64_t first, Sums<kRows, kPanelVectors>& sums) {
    constexpr int kGroupWords = kBits * ByteGroup::kSize / 32;
    const int to_block =
        std::countr_zero(static_cast<uint64_t>(panel.shape.block / ByteGroup::kSize));
    const int64_t count = ceil_div(panel.shape.depth, ByteGroup::kSize);
    const int64_t stride = operands.stride;
    const ByteGroup* group = operands.groups + first * stride;
    const float* words = panel.codes;
    for (int64_t index = 0; index < count;
         ++index, ++group, words += int64_t{kGroupWords} * kPanelWidth) {
      if (first == 0) {
        BlockPanel<kBits>::template prefetch_words<kGroupWords>(words);
      }
      add_group<kBits>(words, panel.scales, index >> to_block, group, stride, sums);
      if (panel.zeros) {
        add_zero_points(panel, index >> to_block, group, stride, sums);
      }
    }
  }

 private:
  /// Without dot products the sums are pairs of int16, which half bytes cannot overflow: 16 x 15 x
  /// 127 is 30,480. So there an 8-bit code is taken as two of 4 bits.
  template <int kBits, int kRows>
  static HWY_INLINE void add_group(const float* words, const PanelTable& table, int64_t block,
                                   const ByteGroup* group, int64_t stride,
                                   Sums<kRows, kPanelVectors>& sums) {
    // `middle` is the code that stands for zero, and `unit` what a step of the codes is worth.
    const auto add = [&](const auto& products, float middle, float unit) FERRULE_LAMBDA {
      Vector scales[kPanelVectors];
      FERRULE_UNROLL
      for (int v = 0; v < kPanelVectors; ++v) {
        scales[v] = hn::Mul(table.at(block, v), splat(unit));
      }
      sums.for_each([&](Vector& sum, int row, int v) FERRULE_LAMBDA {
        const ByteGroup& own = group[row * stride];
        const Vector whole = kHasDotProducts ? integers_to_floats(products.at[row][v])
                                             : sum_of_pair(products.at[row][v]);
        const Vector offset = hn::Mul(splat(own.offset), splat(middle / 8));
        sum = hn::MulAdd(hn::MulAdd(whole, splat(own.scale), offset), scales[v], sum);
      });
    };
    const auto sum_as = [&](const auto& codes_of) FERRULE_LAMBDA {
      return sum_group<kBits, kRows>(words, group, stride, codes_of);
    };
    if constexpr (kBits == 4) {
      add(sum_as([](Vector word, int64_t quad)
                     FERRULE_LAMBDA { return half_bytes(word, quad % 2 != 0); }),
          8, 1);
    } else if constexpr (kHasDotProducts) {
      add(sum_as([](Vector word, int64_t) FERRULE_LAMBDA {
            return kDotBias == 0 ? word : hn::Xor(word, splat(std::bit_cast<float>(0x80808080)));
          }),
          128 - kDotBias, 1);
    } else {
      add(sum_as([](Vector word, int64_t) FERRULE_LAMBDA { return half_bytes(word, true); }), 8,
          16);
      add(sum_as([](Vector word, int64_t) FERRULE_LAMBDA { return half_bytes(word, false); }), 0,
          1);
    }
  }

  template <int kBits, int kRows>
  static HWY_INLINE void add_zero_points(const BlockPanel<kBits>& panel, int64_t block,
                                         const ByteGroup* group, int64_t stride,
                                         Sums<kRows, kPanelVectors>& sums) {
    Vector factors[kPanelVectors];
    FERRULE_UNROLL
    for (int v = 0; v < kPanelVectors; ++v) {
      const Vector excess = hn::Sub(panel.zeros.at(block, v), splat(BlockPanel<kBits>::kMiddle));
      factors[v] = hn::Mul(panel.scales.at(block, v), hn::Mul(excess, splat(1.0F / 8)));
    }
    sums.for_each([&](Vector& sum, int row, int v) FERRULE_LAMBDA {
      sum = hn::MulAdd(splat(group[row * stride].offset), factors[v], sum);
    });
  }
};

}  // namespace ferrule::kernels::FERRULE_ISA
HWY_AFTER_NAMESPACE();
