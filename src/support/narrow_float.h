#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace ferrule {

/// A binary floating-point format with a sign, of at most 16 bits. Every one of its values is also
/// a float32. The conversions are free of branches, so loops over them vectorise.
struct FloatFormat {
  /// Which codes are not numbers.
  enum Specials : uint8_t {
    kIeee,            ///< The top exponent holds infinity and the NaNs.
    kNanAtTop,        ///< All ones is NaN, and there is no infinity.
    kNanAtMinusZero,  ///< The code of -0 is NaN, and there is no infinity.
    kFinite,
  };

  int exponent_bits;
  int mantissa_bits;
  int bias;
  Specials specials;

  constexpr int bits() const { return 1 + exponent_bits + mantissa_bits; }
  constexpr uint32_t sign_bit() const { return 1U << (bits() - 1); }

  /// The code of the largest finite value.
  constexpr int32_t largest() const {
    const int reserved = specials == kIeee ? 1 << mantissa_bits : specials == kNanAtTop ? 1 : 0;
    return static_cast<int32_t>(sign_bit()) - 1 - reserved;
  }

  constexpr float decode(uint32_t code) const {
    const auto magnitude = static_cast<int32_t>(code & (sign_bit() - 1));
    const int32_t shifted = magnitude << dropped_bits();
    const float subnormal = static_cast<float>(magnitude) * power_of_two(-mantissa_bits);
    int32_t result = shifted + ((kBias - bias) << kMantissaBits);
    if (bias != kBias) {
      const auto small = std::bit_cast<int32_t>(subnormal * power_of_two(1 - bias));
      result = magnitude < (1 << mantissa_bits) ? small : result;
    }
    const int32_t special = magnitude == infinity() ? kInfinity : shifted | kNan;
    result = magnitude > largest() ? special : result;
    result = code == (specials == kNanAtMinusZero ? sign_bit() : ~0U) ? kNan : result;
    return std::bit_cast<float>(result | (code & sign_bit()) << (32 - bits()));
  }

  /// Rounds to the nearest value, and ties to even. What is then out of range becomes the largest
  /// value if `saturate` is set or the format is all finite, and otherwise infinity, or failing
  /// that NaN. A format without NaN has zero for it.
  constexpr uint32_t encode(float value, bool saturate = false) const {
    const int32_t magnitude = std::bit_cast<int32_t>(value) & INT32_MAX;
    const int32_t bounded = std::min(magnitude, kInfinity);
    const int32_t just_under_half = (1 << (dropped_bits() - 1)) - 1;
    const int32_t rounded = bounded + just_under_half + (bounded >> dropped_bits() & 1);
    int32_t code = (rounded >> dropped_bits()) - ((kBias - bias) << mantissa_bits);

    // The last place of `anchor` is the smallest subnormal, so the addition does the rounding.
    const float anchor = power_of_two(1 - bias + dropped_bits());
    const int32_t subnormal = std::bit_cast<int32_t>(std::bit_cast<float>(bounded) + anchor) -
                              std::bit_cast<int32_t>(anchor);
    code = bounded < std::bit_cast<int32_t>(power_of_two(1 - bias)) ? subnormal : code;

    code = std::min(code, saturate || specials == kFinite ? largest() : largest() + 1);
    code = magnitude > kInfinity ? nan(magnitude) : code;
    const uint32_t sign = std::bit_cast<uint32_t>(value) >> (32 - bits()) & sign_bit();
    return code == (specials == kNanAtMinusZero ? 0 : -1) ? 0 : code | sign;
  }

 private:
  // Of float32.
  static constexpr int kMantissaBits = 23;
  static constexpr int kBias = 127;
  static constexpr int32_t kInfinity = 0x7f800000;
  static constexpr int32_t kNan = 0x7fc00000;

  static constexpr float power_of_two(int exponent) {
    return std::bit_cast<float>((exponent + kBias) << kMantissaBits);
  }

  constexpr int dropped_bits() const { return kMantissaBits - mantissa_bits; }

  constexpr int32_t infinity() const { return specials == kIeee ? largest() + 1 : -1; }

  /// A quiet NaN that keeps what it can of a float32's payload, as hardware does.
  constexpr int32_t nan(int32_t bits) const {
    const int32_t payload = (bits | kNan) >> dropped_bits() & ((1 << mantissa_bits) - 1);
    return specials == kFinite ? 0 : (largest() + 1) | (specials == kIeee ? payload : 0);
  }
};

inline constexpr FloatFormat kFloat16Format = {5, 10, 15, FloatFormat::kIeee};
inline constexpr FloatFormat kBfloat16Format = {8, 7, 127, FloatFormat::kIeee};
inline constexpr FloatFormat kE4M3FnFormat = {4, 3, 7, FloatFormat::kNanAtTop};
inline constexpr FloatFormat kE4M3FnuzFormat = {4, 3, 8, FloatFormat::kNanAtMinusZero};
inline constexpr FloatFormat kE5M2Format = {5, 2, 15, FloatFormat::kIeee};
inline constexpr FloatFormat kE5M2FnuzFormat = {5, 2, 16, FloatFormat::kNanAtMinusZero};
inline constexpr FloatFormat kE2M3Format = {2, 3, 1, FloatFormat::kFinite};
inline constexpr FloatFormat kE3M2Format = {3, 2, 3, FloatFormat::kFinite};
inline constexpr FloatFormat kE2M1Format = {2, 1, 1, FloatFormat::kFinite};

/// What `kFloat16Format` gives, for arrays, and with the processor's help where it has any.
void decode_float16(const uint16_t* codes, float* values, int64_t count);
void encode_float16(const float* values, uint16_t* codes, int64_t count);

/// How a value between two powers of two becomes an E8M0. `kNearest` takes ties up.
enum class PowerRounding : uint8_t { kUp, kDown, kNearest };

/// E8M0 has no sign, mantissa or zero: a code is 2^(code - 127), and 255 is NaN.
float decode_e8m0(uint8_t code);

/// Ignores the sign. What is out of range, zero included, is NaN unless `saturate` is set.
uint8_t encode_e8m0(float value, PowerRounding rounding, bool saturate);

/// Rounds so that rounding the result to a narrow format gives what rounding `value` to it would:
/// towards zero, with the last bit set if anything was lost.
float round_to_odd(double value);
float round_to_odd(int64_t value);
float round_to_odd(uint64_t value);

}  // namespace ferrule
