#include "cli/formats/small_float.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace ferrule::cli {
namespace {

/// Which bit patterns are not finite numbers.
enum class Special { kNone, kTopExponent, kAllOnes, kNegativeZero };

struct FloatEncoding {
  ferrule_element_type type;
  int exponent_bits;
  int mantissa_bits;
  int bias;
  Special special;

  uint32_t sign() const { return 1U << (exponent_bits + mantissa_bits); }
  uint32_t top_exponent() const { return sign() - (1U << mantissa_bits); }
};

constexpr std::array kEncodings = {
    FloatEncoding{FERRULE_FLOAT16, 5, 10, 15, Special::kTopExponent},
    FloatEncoding{FERRULE_BFLOAT16, 8, 7, 127, Special::kTopExponent},
    FloatEncoding{FERRULE_FLOAT8_E4M3FN, 4, 3, 7, Special::kAllOnes},
    FloatEncoding{FERRULE_FLOAT8_E4M3FNUZ, 4, 3, 8, Special::kNegativeZero},
    FloatEncoding{FERRULE_FLOAT8_E5M2, 5, 2, 15, Special::kTopExponent},
    FloatEncoding{FERRULE_FLOAT8_E5M2FNUZ, 5, 2, 16, Special::kNegativeZero},
    FloatEncoding{FERRULE_FLOAT8_E8M0, 8, 0, 127, Special::kAllOnes},  // No sign and no zero.
    FloatEncoding{FERRULE_FLOAT6_E2M3, 2, 3, 1, Special::kNone},
    FloatEncoding{FERRULE_FLOAT6_E3M2, 3, 2, 3, Special::kNone},
    FloatEncoding{FERRULE_FLOAT4_E2M1, 2, 1, 1, Special::kNone},
};

const FloatEncoding* find_encoding(ferrule_element_type type) {
  return std::find_if(kEncodings.begin(), kEncodings.end(),
                      [&](const FloatEncoding& encoding) { return encoding.type == type; });
}

std::optional<uint32_t> encode_non_finite(const FloatEncoding& encoding, double value) {
  if (std::isnan(value) && encoding.special != Special::kNone) {
    return encoding.special == Special::kNegativeZero ? encoding.sign() : encoding.sign() - 1;
  }
  if (encoding.special == Special::kTopExponent) {
    return encoding.top_exponent() | (value < 0 ? encoding.sign() : 0);
  }
  return std::nullopt;
}

}  // namespace

bool is_small_float(ferrule_element_type type) {
  return find_encoding(type) != kEncodings.end();
}

double decode_small_float(ferrule_element_type type, uint32_t bits) {
  const FloatEncoding& encoding = *find_encoding(type);
  const uint32_t magnitude = bits & (encoding.sign() - 1);
  const double sign = (bits & encoding.sign()) != 0 ? -1 : 1;
  if (encoding.special == Special::kTopExponent && magnitude >= encoding.top_exponent()) {
    return magnitude == encoding.top_exponent() ? sign * INFINITY : NAN;
  }
  if ((encoding.special == Special::kAllOnes && magnitude == encoding.sign() - 1) ||
      (encoding.special == Special::kNegativeZero && bits == encoding.sign())) {
    return NAN;
  }
  const auto exponent = static_cast<int>(magnitude >> encoding.mantissa_bits);
  const uint32_t one = 1U << encoding.mantissa_bits;
  const bool subnormal = exponent == 0 && type != FERRULE_FLOAT8_E8M0;
  return sign * std::ldexp(magnitude % one + (subnormal ? 0 : one),
                           (subnormal ? 1 : exponent) - encoding.bias - encoding.mantissa_bits);
}

std::optional<uint32_t> encode_small_float(ferrule_element_type type, double value) {
  const FloatEncoding& encoding = *find_encoding(type);
  if (!std::isfinite(value)) {
    return encode_non_finite(encoding, value);
  }
  if (type == FERRULE_FLOAT8_E8M0 && value <= 0) {
    return std::nullopt;
  }
  // Counting in steps of the last place lets a rounded-up mantissa carry into the exponent.
  const int exponent = std::max(std::ilogb(value), 1 - encoding.bias);
  const auto steps = static_cast<uint32_t>(
      std::nearbyint(std::ldexp(std::abs(value), encoding.mantissa_bits - exponent)));
  const uint32_t magnitude = ((exponent + encoding.bias - 1) << encoding.mantissa_bits) + steps;
  if (magnitude >= encoding.sign() || !std::isfinite(decode_small_float(type, magnitude))) {
    return std::nullopt;
  }
  const bool has_sign = magnitude != 0 || encoding.special != Special::kNegativeZero;
  return magnitude | (std::signbit(value) && has_sign ? encoding.sign() : 0);
}

}  // namespace ferrule::cli
