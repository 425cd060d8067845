#pragma once

#include <cstddef>
#include <cstdint>

#include "base/team.h"
#include "kernels/activation.h"
#include "kernels/convolution.h"
#include "kernels/elementwise.h"
#include "kernels/quantization.h"

// Convolutions and matrix products of 8-bit integers. The sums are exact on every instruction set,
// and wrap around at 32 bits. The shape is flat, and the input never planar.

namespace ferrule::kernels {

/// The product of [rows, depth] by [depth, columns], which is a convolution with one tap.
inline ConvolutionShape product_shape(int64_t rows, int64_t columns, int64_t depth) {
  return {.input_channels = depth,
          .output_channels = columns,
          .width = {.input = rows, .output = rows}};
}

/// Weight (output channel, input channel in its group, tap) is the code at
/// `output channel * column_stride + (input channel * taps + tap) * depth_stride`, less its zero.
struct IntegerWeights {
  const uint8_t* codes = nullptr;
  int64_t column_stride = 0;
  int64_t depth_stride = 0;
  bool is_signed = false;          ///< Codes and zeros are int8 rather than uint8.
  const uint8_t* zeros = nullptr;  ///< Null for 0.
  bool has_one_zero = true;        ///< Or else one for each output channel.
};

/// What becomes of the sums while they are still in the cache. The output is the last of:
///
///     int32    sum + offset
///     float    epilogue(that * scale), if there are scales
///     byte     that quantised, if there is a quantisation too
///
/// Each operation rounds by itself, so the result is that of separate passes.
struct Rescaling {
  const int32_t* offsets = nullptr;  ///< One for each output channel; may be null.
  Operand scales;                    ///< One for each output channel, or one for all; may be null.
  Epilogue epilogue;
  const Quantization* quantization = nullptr;
};

struct IntegerConvolution {
  ConvolutionShape shape;
  const uint8_t* input = nullptr;
  int32_t input_zero = 0;  ///< Taken from each code. Padding counts as this code.
  bool is_input_signed = false;
  const std::byte* weights = nullptr;  ///< From `pack_integer_convolution`.
  void* output = nullptr;              ///< Dense.
  Rescaling rescaling;
};

size_t packed_integer_convolution_bytes(const Kernels& kernels, const ConvolutionShape& shape);

/// Of the shape, the result depends on the channels, the groups and the kernel's size alone.
void pack_integer_convolution(const Kernels& kernels, Team& team, const ConvolutionShape& shape,
                              const IntegerWeights& weights, std::byte* packed);

/// Suffices for any team of up to `threads`.
size_t integer_convolution_scratch_bytes(const Kernels& kernels, const ConvolutionShape& shape,
                                         int threads);

void convolve(const Kernels& kernels, Team& team, const IntegerConvolution& problem,
              std::byte* scratch);

}  // namespace ferrule::kernels
