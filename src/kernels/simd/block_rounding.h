#pragma once

// Rounds activations and weights to codes, a block at a time.

#include "kernels/internal/block_layout.h"
#include "kernels/simd/integers.h"
#include "kernels/simd/multiply.h"

HWY_BEFORE_NAMESPACE();
namespace ferrule::kernels::FERRULE_ISA {

/// Below this a block counts as zeros, so that the inverse of its scale stays finite.
inline constexpr float kLeastMagnitude = 1e-30F;

HWY_INLINE Vector nearest(Vector value) {
  return hn::Sub(hn::Add(value, splat(kRounder)), splat(kRounder));
}

HWY_INLINE void round_group(const float* input, ByteGroup& group) {
  Vector sizes = splat(kLeastMagnitude);
  FERRULE_UNROLL
  for (int i = 0; i < ByteGroup::kSize; i += kLanes) {
    sizes = at_least(sizes, hn::Abs(load(input + i)));
  }
  const float scale = hn::GetLane(hn::MaxOfLanes(kFloats, sizes)) / INT8_MAX;
  const Vector inverse = splat(1 / scale);
  Vector sum = zeros();  // NaN, and so the whole product, if an input is not finite.
  FERRULE_UNROLL
  for (int i = 0; i < ByteGroup::kSize; i += kLanes) {
    const Vector code = nearest(hn::Mul(load(input + i), inverse));
    sum = hn::Add(sum, code);
    const Vector raised = hn::Add(code, splat(128));
    store_bytes(hn::IfThenElseZero(hn::Gt(raised, zeros()), raised), 0x80,
                reinterpret_cast<uint8_t*>(group.codes + i));
  }
  group.scale = scale;
  group.offset = -8 * sum_of_lanes(sum) * scale;
}

inline void round_to_bytes(const float* input, int64_t count, ByteGroup* groups) {
  for (; count >= ByteGroup::kSize; count -= ByteGroup::kSize, input += ByteGroup::kSize) {
    round_group(input, *groups++);
  }
  if (count > 0) {
    float padded[ByteGroup::kSize] = {};
    std::copy_n(input, count, padded);
    round_group(padded, *groups);
  }
}

/// One block of each of a vector's columns, in a panel.
template <int kBits>
class WeightBlock {
 public:
  HWY_INLINE explicit WeightBlock(const float* first) : first_(first) {}

  /// The weight of largest magnitude goes to the negative end, which has one code more. Among 4-bit
  /// scales near to that, the one is taken that loses least, with large weights counting most.
  HWY_INLINE Vector choose_scale() const {
    Vector extreme = splat(kLeastMagnitude);
    Vector poison = zeros();
    for (int step = 0; step < kQuantizedBlock; ++step) {
      extreme = hn::IfThenElse(hn::Gt(hn::Abs(at(step)), hn::Abs(extreme)), at(step), extreme);
      poison = hn::MulAdd(at(step), zeros(), poison);
    }
    const Vector unit = hn::Div(splat(-1), extreme);
    const Vector share = kBits == 4 ? best_share(unit) : splat(1 / (kMiddle - 1));
    const Vector scale = hn::Neg(hn::Mul(share, extreme));
    const Vector half_step = splat(std::bit_cast<float>(0x8000));
    return keep_bits(hn::Add(add_integers(scale, half_step), poison), 0xFFFF0000);
  }

  /// Stores the codes in their natural order.
  HWY_INLINE void store_codes(Vector scale, float* words) const {
    constexpr int kCodesInHalf = 16 / kBits;
    const Vector inverse = hn::Div(splat(1), scale);
    const auto half_word = [&](int first) FERRULE_LAMBDA {
      Vector digits = zeros();
      FERRULE_UNROLL
      for (int step = kCodesInHalf - 1; step >= 0; --step) {
        const Vector code = hn::Add(code_of(hn::Mul(at(first + step), inverse)), splat(kMiddle));
        digits = hn::MulAdd(digits, splat(2 * kMiddle), code);
      }
      return hn::Add(digits, splat(kRounder));
    };
    for (int step = 0; step < kQuantizedBlock; step += 2 * kCodesInHalf, words += kPanelWidth) {
      store(hn::Or(keep_bits(half_word(step), 0xFFFF),
                   shift_left(half_word(step + kCodesInHalf), 16)),
            words);
    }
  }

 private:
  static constexpr float kMiddle = 1 << (kBits - 1);

  HWY_INLINE Vector at(int64_t step) const { return load(first_ + step * kPanelWidth); }

  static HWY_INLINE Vector code_of(Vector value) {
    return hn::Min(hn::Max(nearest(value), splat(-kMiddle)), splat(kMiddle - 1));
  }

  /// The best scale for the weights times `unit`, whose extreme is -1. Each trial rounds them to
  /// codes, and fits a scale to those by least squares.
  HWY_INLINE Vector best_share(Vector unit) const {
    Vector values[kQuantizedBlock];
    for (int step = 0; step < kQuantizedBlock; ++step) {
      values[step] = hn::Mul(at(step), unit);
    }
    Vector share = splat(1 / kMiddle);
    Vector best_gain = zeros();
    for (const float reach : {8.0F, 7.0F, 7.25F, 7.5F, 7.75F, 8.25F, 8.5F, 8.75F}) {
      Vector products = zeros();
      Vector squares = zeros();
      for (const Vector& value : values) {
        const Vector code = code_of(hn::Mul(value, splat(reach)));
        const Vector weighted = hn::Mul(code, hn::Mul(value, value));
        products = hn::MulAdd(weighted, value, products);
        squares = hn::MulAdd(weighted, code, squares);
      }
      const Vector fitted = hn::Div(products, squares);
      const Vector gain = hn::Mul(fitted, products);
      const auto is_better = hn::Gt(gain, best_gain);
      share = hn::IfThenElse(is_better, fitted, share);
      best_gain = hn::IfThenElse(is_better, gain, best_gain);
    }
    return share;
  }

  const float* first_;
};

template <int kBits>
void quantize_panel_to(const float* panel, int64_t blocks, float* words, float* scales) {
  constexpr int64_t kBlockWords = kQuantizedBlock * kBits / 32;
  for (int64_t block = 0; block < blocks; ++block) {
    for (int lane = 0; lane < kPanelWidth; lane += kLanes) {
      const WeightBlock<kBits> weights(panel + block * kQuantizedBlock * kPanelWidth + lane);
      const Vector scale = weights.choose_scale();
      store(scale, scales + block * kPanelWidth + lane);
      weights.store_codes(scale, words + block * kBlockWords * kPanelWidth + lane);
    }
  }
}

inline void quantize_panel(const float* panel, int64_t blocks, int64_t bits, float* words,
                           float* scales) {
  (bits == 4 ? quantize_panel_to<4> : quantize_panel_to<8>)(panel, blocks, words, scales);
}

}  // namespace ferrule::kernels::FERRULE_ISA
HWY_AFTER_NAMESPACE();
