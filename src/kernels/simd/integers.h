#pragma once

// Integers in the lanes of a `Vector`, so that loops over floats can carry them. Highway's scalar
// target has no lanes narrower than its one, and gets plain loops.

#include <array>
#include <bit>

#include "kernels/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace ferrule::kernels::FERRULE_ISA {

#if HWY_TARGET == HWY_SCALAR

using Words = std::array<uint32_t, kLanes>;

/// The vector whose lane i has the bits of `lane(i)`.
template <typename Lane>
HWY_INLINE Vector from_lanes(const Lane& lane) {
  std::array<decltype(lane(0)), kLanes> lanes;
  for (int i = 0; i < kLanes; ++i) {
    lanes[i] = lane(i);
  }
  return std::bit_cast<Vector>(lanes);
}

HWY_INLINE Vector add_integers(Vector a, Vector b) {
  return from_lanes([&](int i) { return std::bit_cast<Words>(a)[i] + std::bit_cast<Words>(b)[i]; });
}

HWY_INLINE Vector multiply_integers(Vector a, Vector b) {
  return from_lanes([&](int i) { return std::bit_cast<Words>(a)[i] * std::bit_cast<Words>(b)[i]; });
}

HWY_INLINE Vector add_pair_products(Vector a, Vector b, Vector sum) {
  const auto x = std::bit_cast<std::array<int16_t, 2 * kLanes>>(a);
  const auto y = std::bit_cast<std::array<int16_t, 2 * kLanes>>(b);
  const auto products = [&](int64_t i) {
    return x[2 * i] * y[2 * i] + x[2 * i + 1] * y[2 * i + 1];
  };
  return add_integers(from_lanes(products), sum);
}

HWY_INLINE Vector shift_left(Vector words, int bits) {
  return from_lanes([&](int i) { return std::bit_cast<Words>(words)[i] << bits; });
}

HWY_INLINE Vector shift_right(Vector words, int bits) {
  return from_lanes([&](int i) { return std::bit_cast<Words>(words)[i] >> bits; });
}

HWY_INLINE Vector keep_bits(Vector words, uint32_t mask) {
  return from_lanes([&](int i) { return std::bit_cast<Words>(words)[i] & mask; });
}

HWY_INLINE Vector add_byte_products(Vector codes, Vector numbers, Vector sums) {
  const auto x = std::bit_cast<std::array<uint8_t, 4 * kLanes>>(codes);
  const auto y = std::bit_cast<std::array<int8_t, 4 * kLanes>>(numbers);
  auto pairs = std::bit_cast<std::array<int16_t, 2 * kLanes>>(sums);
  for (size_t i = 0; i < pairs.size(); ++i) {
    pairs[i] = static_cast<int16_t>(pairs[i] + x[2 * i] * y[2 * i] + x[2 * i + 1] * y[2 * i + 1]);
  }
  return std::bit_cast<Vector>(pairs);
}

HWY_INLINE Vector integers_to_floats(Vector integers) {
  const auto lanes = std::bit_cast<std::array<int32_t, kLanes>>(integers);
  return from_lanes([&](int i) { return static_cast<float>(lanes[i]); });
}

HWY_INLINE Vector load_bytes(const uint8_t* source, uint8_t flip) {
  return from_lanes([&](int i) { return static_cast<float>(source[i] ^ flip); });
}

HWY_INLINE void store_bytes(Vector value, uint8_t flip, uint8_t* target) {
  const auto lanes = std::bit_cast<std::array<float, kLanes>>(value);
  for (int i = 0; i < kLanes; ++i) {
    target[i] = static_cast<uint8_t>(lanes[i]) ^ flip;
  }
}

#else

inline constexpr hn::RebindToSigned<Floats> kIntegers;
inline constexpr hn::RebindToUnsigned<Floats> kWords;
inline constexpr hn::Repartition<int16_t, Floats> kPairs;
inline constexpr hn::Rebind<uint8_t, Floats> kBytes;

/// The lanes are int32, and wrap around.
HWY_INLINE Vector add_integers(Vector a, Vector b) {
  return hn::BitCast(kFloats, hn::Add(hn::BitCast(kIntegers, a), hn::BitCast(kIntegers, b)));
}

HWY_INLINE Vector multiply_integers(Vector a, Vector b) {
  return hn::BitCast(kFloats, hn::Mul(hn::BitCast(kWords, a), hn::BitCast(kWords, b)));
}

/// Each lane of `a` and `b` is two int16. Adds both of their products to the int32 of `sum`.
HWY_INLINE Vector add_pair_products(Vector a, Vector b, Vector sum) {
  auto second = hn::Zero(kIntegers);
  const auto first = hn::ReorderWidenMulAccumulate(
      kIntegers, hn::BitCast(kPairs, a), hn::BitCast(kPairs, b), hn::Zero(kIntegers), second);
  sum = add_integers(hn::BitCast(kFloats, hn::RearrangeToOddPlusEven(first, second)), sum);
#if HWY_ARCH_X86 && HWY_TARGET < HWY_EMU128
  // Left free to reorder integer sums, the compiler holds products back, and spills them.
  asm("" : "+v"(sum.raw));
#endif
  return sum;
}

HWY_INLINE Vector shift_left(Vector words, int bits) {
  return hn::BitCast(kFloats, hn::ShiftLeftSame(hn::BitCast(kWords, words), bits));
}

HWY_INLINE Vector shift_right(Vector words, int bits) {
  return hn::BitCast(kFloats, hn::ShiftRightSame(hn::BitCast(kWords, words), bits));
}

HWY_INLINE Vector keep_bits(Vector words, uint32_t mask) {
  return hn::BitCast(kFloats, hn::And(hn::BitCast(kWords, words), hn::Set(kWords, mask)));
}

/// Multiplies the unsigned bytes of `codes` with the signed ones of `numbers`, and adds each two
/// neighbours to an int16 of `sums`. Nothing may overflow.
HWY_INLINE Vector add_byte_products(Vector codes, Vector numbers, Vector sums) {
  const auto x = hn::BitCast(kPairs, codes);
  const auto y = hn::BitCast(kPairs, numbers);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
#if HWY_TARGET <= HWY_AVX3
  const hn::Vec<decltype(kPairs)> products{_mm512_maddubs_epi16(x.raw, y.raw)};
#elif HWY_TARGET == HWY_AVX2
  const hn::Vec<decltype(kPairs)> products{_mm256_maddubs_epi16(x.raw, y.raw)};
#else
  const hn::Vec<decltype(kPairs)> products{_mm_maddubs_epi16(x.raw, y.raw)};
#endif
  auto total = hn::Add(hn::BitCast(kPairs, sums), products);
  asm("" : "+v"(total.raw));  // As in `add_pair_products`.
#else
  const auto low_bytes = hn::Set(kPairs, 0xFF);
  const auto even = hn::Mul(hn::And(x, low_bytes), hn::ShiftRight<8>(hn::ShiftLeft<8>(y)));
  const auto odd = hn::Mul(hn::And(hn::ShiftRight<8>(x), low_bytes), hn::ShiftRight<8>(y));
  const auto total = hn::Add(hn::BitCast(kPairs, sums), hn::Add(even, odd));
#endif
  return hn::BitCast(kFloats, total);
}

HWY_INLINE Vector integers_to_floats(Vector integers) {
  return hn::ConvertTo(kFloats, hn::BitCast(kIntegers, integers));
}

/// A byte for each lane, with the bits of `flip` flipped, as floats from 0 to 255.
HWY_INLINE Vector load_bytes(const uint8_t* source, uint8_t flip) {
  const auto bytes = hn::Xor(hn::LoadU(kBytes, source), hn::Set(kBytes, flip));
  return hn::ConvertTo(kFloats, hn::PromoteTo(kIntegers, bytes));
}

/// The reverse, for whole numbers from 0 to 255.
HWY_INLINE void store_bytes(Vector value, uint8_t flip, uint8_t* target) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  const hn::Vec<decltype(kBytes)> bytes{
      _mm512_maskz_cvtepi32_epi8(0xFFFF, _mm512_maskz_cvttps_epi32(0xFFFF, value.raw))};
#else
  const auto bytes = hn::DemoteTo(kBytes, hn::ConvertTo(kIntegers, value));
#endif
  hn::StoreU(hn::Xor(bytes, hn::Set(kBytes, flip)), kBytes, target);
}

#endif

/// Four bytes in every lane.
HWY_INLINE Vector splat_word(const void* bytes) {
  float word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return splat(word);
}

/// The sum of all the lanes, which wraps around.
HWY_INLINE uint32_t sum_of_integers(Vector integers) {
#if HWY_TARGET == HWY_SCALAR
  return std::bit_cast<uint32_t>(integers);
#else
  return hn::GetLane(hn::SumOfLanes(kWords, hn::BitCast(kWords, integers)));
#endif
}

/// The sum of the two int16 in each lane, as a float.
HWY_INLINE Vector sum_of_pair(Vector pairs) {
  return integers_to_floats(
      add_pair_products(pairs, splat(std::bit_cast<float>(0x00010001)), zeros()));
}

}  // namespace ferrule::kernels::FERRULE_ISA
HWY_AFTER_NAMESPACE();
