// Codes are gathered into words, which go through the direct convolution in the guise of floats.
//
// A depthwise convolution has no channels to gather. Its few taps sum exactly in float32 instead.

#include "kernels/integer_convolution.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>

#include "kernels/internal/convolution_methods.h"
#include "kernels/internal/integer_operands.h"
#include "kernels/internal/product.h"
#include "kernels/internal/scratch.h"
#include "kernels/internal/tiling.h"
#include "support/integers.h"

namespace ferrule::kernels {
namespace {

/// So many products of two codes always sum to a whole number that float32 holds.
constexpr int64_t kMostExactTaps = (1 << 24) / (UINT8_MAX * UINT8_MAX);

bool sums_in_floats(const ConvolutionShape& shape) {
  return shape.groups > 1 && shape.groups == shape.input_channels &&
         shape.groups == shape.output_channels && shape.taps() <= kMostExactTaps;
}

/// To dense [taps, channels].
void pack_depthwise(const ConvolutionShape& shape, const IntegerWeights& weights, float* packed) {
  for (int64_t channel = 0; channel < shape.groups; ++channel) {
    const Centring centred = centring_of(weights, channel);
    for (int64_t tap = 0; tap < shape.taps(); ++tap) {
      packed[tap * shape.groups + channel] =
          centred(weights.codes[channel * weights.column_stride + tap * weights.depth_stride]);
    }
  }
}

struct Scratch {
  float* input;  // Centred floats, or words.
  int64_t block_size = 0;
  float* sums;  // The whole output as floats, or for each seat a block of int32.
  std::byte* inner;
  size_t bytes;

  Scratch(const Kernels& kernels, const ConvolutionShape& shape, int threads, std::byte* memory) {
    const Primitives& simd = kernels.simd;
    ScratchLayout layout(memory);
    if (sums_in_floats(shape)) {
      input = layout.take<float>(input_pixels(shape) * shape.input_channels);
      sums = layout.take<float>(shape.output_pixels() * shape.output_channels);
      inner = layout.take<std::byte>(kDepthwiseSteps.scratch_bytes(simd, shape, threads));
    } else {
      const ConvolutionShape worded = in_words(kernels, shape);
      input = layout.take<float>(input_pixels(shape) * worded.input_channels);
      block_size = std::min(shape.output_pixels(), kMostRows) *
                   std::min(round_up(shape.output_channels, kLineFloats), Tiling::kMostColumns);
      sums = layout.take<float>(block_size * threads);
      inner = layout.take<std::byte>(kDirectSteps.scratch_bytes(simd, worded, threads));
    }
    bytes = layout.bytes();
  }
};

/// The rescaling of the part of the output that starts at (row, column).
Rescaling rescaling_from(const IntegerConvolution& problem, int64_t row, int64_t column) {
  Rescaling part = problem.rescaling;
  part.epilogue =
      epilogue_from(with_stride(part.epilogue, problem.shape.output_channels), row, column);
  if (part.offsets != nullptr) {
    part.offsets += column;
  }
  if (part.scales.data != nullptr && !part.scales.is_scalar) {
    part.scales.data += column;
  }
  return part;
}

/// The same sums, which are to be written from (row, column) of the output on.
SumBlock bound_for(const IntegerConvolution& problem, SumBlock block, int64_t row, int64_t column) {
  const int64_t channels = problem.shape.output_channels;
  const int64_t width = problem.rescaling.quantization != nullptr ? 1 : sizeof(float);
  block.output = static_cast<std::byte*>(problem.output) + (row * channels + column) * width;
  block.output_stride = channels;
  return block;
}

void convolve_in_floats(const Kernels& kernels, Team& team, const IntegerConvolution& problem,
                        const Scratch& scratch) {
  const ConvolutionShape& shape = problem.shape;
  const int64_t channels = shape.groups;
  dequantize(kernels, team, {1, problem.input_zero, problem.is_input_signed}, problem.input,
             input_pixels(shape) * channels, scratch.input);
  convolve(kernels, team,
           {shape, ConvolutionMethod::kDepthwise, scratch.input,
            reinterpret_cast<const float*>(problem.weights), scratch.sums},
           scratch.inner);
  team.for_range(shape.output_pixels(), channels, [&](int64_t begin, int64_t end) {
    float* sums = scratch.sums + begin * channels;
    for (int64_t index = 0; index < (end - begin) * channels; ++index) {
      const auto whole = static_cast<int32_t>(sums[index]);
      std::memcpy(sums + index, &whole, sizeof(whole));
    }
    kernels.simd.rescale(rescaling_from(problem, begin, 0),
                         bound_for(problem, {sums, channels, end - begin, channels}, begin, 0));
  });
}

void convolve_in_words(const Kernels& kernels, Team& team, const IntegerConvolution& problem,
                       const Scratch& scratch) {
  const WordInput input = input_in_words(kernels, team, problem, scratch.input);
  // The layout is also that of packing, which writes through it.
  const WordWeights weights(kernels, problem.shape, const_cast<std::byte*>(problem.weights));
  const auto multiply = [&](Product product, int64_t pixel, int64_t channel, int seat) {
    product.c = scratch.sums + seat * scratch.block_size;
    product.c_stride = round_up(product.columns, kLineFloats);
    multiply_in_slices(kernels.simd, kernels.integers.multiply, product);

    // With a for inputs and b for weights, and za and zb for their zeros:
    // sum((a - za) (b - zb)) = sum(a b) - za sum(b) - zb sum(a - za)
    Rescaling rescaling = rescaling_from(problem, pixel, channel);
    std::array<int32_t, Tiling::kMostColumns> offsets;
    if (input.zero != 0) {
      for (int64_t column = 0; column < product.columns; ++column) {
        const uint32_t own = rescaling.offsets != nullptr ? rescaling.offsets[column] : 0;
        offsets[column] = static_cast<int32_t>(own - input.zero * weights.sums[channel + column]);
      }
      rescaling.offsets = offsets.data();
    }
    const int32_t* zeros = weights.zeros + channel;
    if (std::any_of(zeros, zeros + product.columns, std::identity())) {
      kernels.integers.take_weight_zeros(product, zeros, input.zero);
    }
    const SumBlock sums{product.c, product.c_stride, product.rows, product.columns};
    kernels.simd.rescale(rescaling, bound_for(problem, sums, pixel, channel));
  };
  const Convolution worded{
      .shape = in_words(kernels, problem.shape), .input = input.words, .weights = weights.panels};
  for_each_direct_product(kernels.simd, team, worded, input.padding, scratch.inner, multiply);
}

}  // namespace

size_t packed_integer_convolution_bytes(const Kernels& kernels, const ConvolutionShape& shape) {
  return sums_in_floats(shape)
             ? packed_convolution_bytes(kernels, shape, ConvolutionMethod::kDepthwise)
             : WordWeights(kernels, shape, nullptr).bytes;
}

void pack_integer_convolution(const Kernels& kernels, Team& team, const ConvolutionShape& shape,
                              const IntegerWeights& weights, std::byte* packed) {
  if (sums_in_floats(shape)) {
    pack_depthwise(shape, weights, reinterpret_cast<float*>(packed));
  } else {
    pack_words(kernels, team, shape, weights, packed);
  }
}

size_t integer_convolution_scratch_bytes(const Kernels& kernels, const ConvolutionShape& shape,
                                         int threads) {
  return Scratch(kernels, shape, threads, nullptr).bytes;
}

void convolve(const Kernels& kernels, Team& team, const IntegerConvolution& problem,
              std::byte* scratch) {
  const ConvolutionShape& shape = problem.shape;
  if (shape.output_pixels() * shape.output_channels == 0) {
    return;
  }
  const Scratch parts(kernels, shape, team.size(), scratch);
  if (sums_in_floats(shape)) {
    convolve_in_floats(kernels, team, problem, parts);
  } else {
    convolve_in_words(kernels, team, problem, parts);
  }
}

}  // namespace ferrule::kernels
