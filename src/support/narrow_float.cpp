#include "support/narrow_float.h"

#include <cmath>
#include <limits>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace ferrule {
namespace {

constexpr int kE8M0Bias = 127;
constexpr uint8_t kE8M0Nan = 255;
constexpr uint8_t kE8M0Largest = 254;

#ifdef __x86_64__

constexpr int64_t kLanes = 8;

/// Every processor with AVX2 has F16C, which older compilers cannot ask about.
int64_t whole_vectors(int64_t count) {
  return __builtin_cpu_supports("avx2") ? count / kLanes * kLanes : 0;
}

[[gnu::target("f16c")]] void decode_vectors(const uint16_t* codes, float* values, int64_t count) {
  for (int64_t at = 0; at < count; at += kLanes) {
    const __m128i halves = _mm_loadu_si128(reinterpret_cast<const __m128i*>(codes + at));
    _mm256_storeu_ps(values + at, _mm256_cvtph_ps(halves));
  }
}

[[gnu::target("f16c")]] void encode_vectors(const float* values, uint16_t* codes, int64_t count) {
  for (int64_t at = 0; at < count; at += kLanes) {
    const __m128i halves = _mm256_cvtps_ph(_mm256_loadu_ps(values + at), _MM_FROUND_TO_NEAREST_INT);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(codes + at), halves);
  }
}

#endif

}  // namespace

void decode_float16(const uint16_t* codes, float* values, int64_t count) {
  int64_t done = 0;
#ifdef __x86_64__
  done = whole_vectors(count);
  if (done > 0) {
    decode_vectors(codes, values, done);
  }
#endif
  std::transform(codes + done, codes + count, values + done,
                 [](uint16_t code) { return kFloat16Format.decode(code); });
}

void encode_float16(const float* values, uint16_t* codes, int64_t count) {
  int64_t done = 0;
#ifdef __x86_64__
  done = whole_vectors(count);
  if (done > 0) {
    encode_vectors(values, codes, done);
  }
#endif
  std::transform(values + done, values + count, codes + done,
                 [](float value) { return kFloat16Format.encode(value); });
}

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
