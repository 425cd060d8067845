#pragma once

// What makes the micro-kernel one for integers, whose words take the place of floats.

#include "kernels/simd/dot_products.h"
#include "kernels/simd/integers.h"
#include "kernels/simd/multiply.h"

HWY_BEFORE_NAMESPACE();
namespace ferrule::kernels::FERRULE_ISA {

struct IntegerElements : WholeWords {
  static HWY_INLINE Vector add_products(Vector a, Vector b, Vector sum) {
    if constexpr (kHasDotProducts) {
      return add_dot_products(a, b, sum);
    } else {
      return add_pair_products(a, b, sum);
    }
  }

  /// There is no epilogue but the sums of earlier slices.
  template <int kRows, int kVectors>
  static HWY_INLINE void finish(const Walk& walk, Sums<kRows, kVectors>& sums) {
    float* output = walk.output;
    const int64_t stride = walk.product.c_stride;
    if (walk.residual != nullptr) {
      sums.for_each([&](Vector& sum, int row, int v) FERRULE_LAMBDA {
        sum = add_integers(sum, load(output + row * stride + v * kLanes));
      });
    }
    sums.for_each([&](Vector& sum, int row, int v)
                      FERRULE_LAMBDA { store(sum, output + row * stride + v * kLanes); });
  }
};

/// Runs of a fixed length are what the compiler vectorises.
template <typename T, typename Function>
HWY_INLINE void map_bytes(const uint8_t* __restrict input, int64_t count, T* __restrict output,
                          const Function& function) {
  constexpr int kRun = 64;
  for (; count >= kRun; count -= kRun, input += kRun, output += kRun) {
    for (int index = 0; index < kRun; ++index) {
      output[index] = function(input[index]);
    }
  }
  for (int index = 0; index < count; ++index) {
    output[index] = function(input[index]);
  }
}

inline void prepare_codes(const uint8_t* __restrict codes, int64_t count, Centring centring,
                          void* __restrict words) {
  if constexpr (kHasDotProducts) {
    const uint8_t flip = centring.flip ^ kDotBias;
    map_bytes(codes, count, static_cast<uint8_t*>(words),
              [flip](uint8_t code) { return static_cast<uint8_t>(code ^ flip); });
  } else {
    map_bytes(codes, count, static_cast<int16_t*>(words), centring);
  }
}

/// The sum of the codes in a row of a product's left operand.
HWY_INLINE uint32_t sum_of_row(const Product& product, int64_t row) {
  const Vector ones = splat(std::bit_cast<float>(kHasDotProducts ? 0x01010101 : 0x00010001));
  Vector sum = zeros();
  for (int64_t segment = 0; segment < product.a.segments; ++segment) {
    const float* words =
        product.a.pointers[segment * product.a.segment_stride + row] + product.a_offset;
    for_each_vector(product.a.depth, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
      sum = IntegerElements::add_products(lanes.load(words + i), ones, sum);
    });
  }
  return sum_of_integers(sum);
}

inline void take_weight_zeros(const Product& product, const int32_t* weight_zeros,
                              int32_t input_zero) {
  const auto codes = static_cast<uint32_t>(4 * product.a.segments * product.a.depth);
  const auto* zero_words = reinterpret_cast<const float*>(weight_zeros);
  for (int64_t row = 0; row < product.rows; ++row) {
    const uint32_t shortfall = codes * input_zero - sum_of_row(product, row);
    const Vector factor = splat_word(&shortfall);
    float* sums = product.c + row * product.c_stride;
    for_each_vector(product.columns, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
      const Vector change = multiply_integers(lanes.load(zero_words + i), factor);
      store(add_integers(load(sums + i), change), sums + i);
    });
  }
}

}  // namespace ferrule::kernels::FERRULE_ISA
HWY_AFTER_NAMESPACE();
