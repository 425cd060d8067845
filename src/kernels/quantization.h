#pragma once

#include <cstdint>

#include "base/team.h"
#include "kernels/kernels.h"

namespace ferrule::kernels {

/// How bytes stand for real numbers: a number is (code - zero) * scale.
struct Quantization {
  float scale = 1;
  int32_t zero = 0;        ///< A code.
  bool is_signed = false;  ///< The codes are int8 rather than uint8.
};

/// Divides by the scale, rounds to the nearest with ties to even, and saturates. NaN gets the
/// lowest code.
void quantize(const Kernels& kernels, Team& team, const Quantization& quantization,
              const float* input, int64_t count, uint8_t* output);

void dequantize(const Kernels& kernels, Team& team, const Quantization& quantization,
                const uint8_t* input, int64_t count, float* output);

/// The uint8 quantisation that just covers the elements and zero. If all are zero its scale is 1,
/// and if one is NaN so is its scale.
Quantization covering_quantization(const Kernels& kernels, Team& team, const float* input,
                                   int64_t count);

}  // namespace ferrule::kernels
