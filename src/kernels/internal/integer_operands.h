#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/integer_convolution.h"
#include "kernels/internal/primitives.h"

// The operands of an integer convolution, as the words that `IntegerPrimitives` multiplies.

namespace ferrule::kernels {

inline int64_t input_pixels(const ConvolutionShape& shape) {
  return shape.input_rows() * shape.width.input;
}

Centring centring_of(const IntegerWeights& weights, int64_t column);

/// The shape as the float kernels see it, with a channel for each word. A group's last word is
/// filled up with codes that count for nothing.
ConvolutionShape in_words(const Kernels& kernels, ConvolutionShape shape);

/// The parts of the packed weights.
struct WordWeights {
  float* panels;   ///< As the direct convolution packs floats.
  uint32_t* sums;  ///< Of each output channel's codes in the panels.
  int32_t* zeros;  ///< What is still to be taken from each output channel's codes.
  size_t bytes;

  WordWeights(const Kernels& kernels, const ConvolutionShape& shape, std::byte* memory);
};

void pack_words(const Kernels& kernels, Team& team, const ConvolutionShape& shape,
                const IntegerWeights& weights, std::byte* packed);

struct WordInput {
  const float* words;
  int32_t zero;   ///< What is still to be taken from each code.
  float padding;  ///< A word of such zeros.
};

/// The input as it lies, if that will do, or else a copy in `scratch`.
WordInput input_in_words(const Kernels& kernels, Team& team, const IntegerConvolution& problem,
                         float* scratch);

}  // namespace ferrule::kernels
