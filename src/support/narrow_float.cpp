#include "support/narrow_float.h"

#include <cmath>
#include <limits>

namespace ferrule {
namespace {

constexpr int kE8M0Bias = 127;
constexpr uint8_t kE8M0Nan = 255;
constexpr uint8_t kE8M0Largest = 254;

}  // namespace

float decode_e8m0(uint8_t code) {
  return code == kE8M0Nan ? std::numeric_limits<float>::quiet_NaN()
                          : std::ldexp(1.0F, code - kE8M0Bias);
}

uint8_t encode_e8m0(float value, PowerRounding rounding, bool saturate) {
  const float magnitude = std::abs(value);
  if (std::isnan(value)) {
    return kE8M0Nan;
  }
  if (magnitude < 0x1p-127F) {
    return saturate ? 0 : kE8M0Nan;
  }
  if (magnitude > 0x1p127F) {
    return saturate ? kE8M0Largest : kE8M0Nan;
  }
  int exponent = 0;
  const float mantissa = 2 * std::frexp(magnitude, &exponent);
  const bool up = (rounding == PowerRounding::kUp && mantissa > 1) ||
                  (rounding == PowerRounding::kNearest && mantissa >= 1.5F);
  return kE8M0Bias + exponent - (up ? 0 : 1);
}

float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || std::isnan(value)) {
    return nearest;
  }
  const uint32_t overshoot = std::abs(nearest) > std::abs(value) ? 1 : 0;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(nearest) - overshoot) | 1);
}

float round_to_odd(uint64_t value) {
  const int excess = static_cast<int>(std::bit_width(value)) - std::numeric_limits<float>::digits;
  if (excess <= 0) {
    return static_cast<float>(value);
  }
  const uint64_t inexact = std::countr_zero(value) < excess ? 1 : 0;
  return static_cast<float>((value >> excess | inexact) << excess);
}

float round_to_odd(int64_t value) {
  const auto bits = static_cast<uint64_t>(value);
  return value < 0 ? -round_to_odd(0 - bits) : round_to_odd(bits);
}

}  // namespace ferrule
