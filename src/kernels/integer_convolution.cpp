// Less its zero point, a code takes nine bits. So both operands are widened to 16, where the
// multiply-add of pairs cannot saturate and zero points need no correction afterwards. A pair of
// channels is as wide as a float, and in that guise goes through the direct convolution unchanged.
//
// A depthwise convolution has no channels to pair. Its few taps sum exactly in float32 instead.

#include "kernels/integer_convolution.h"

#include <algorithm>
#include <cstring>

#include "kernels/internal/convolution_methods.h"
#include "kernels/internal/product.h"
#include "kernels/internal/scratch.h"
#include "kernels/internal/tiling.h"
#include "support/integers.h"

namespace ferrule::kernels {
namespace {

/// So many products of two codes always sum to a whole number that float32 holds.
constexpr int64_t kMostExactTaps = (1 << 24) / (UINT8_MAX * UINT8_MAX);

int64_t taps_of(const ConvolutionShape& shape) {
  return shape.height.kernel * shape.width.kernel;
}

int64_t input_pixels(const ConvolutionShape& shape) {
  return shape.batch * shape.height.input * shape.width.input;
}

int64_t output_pixels(const ConvolutionShape& shape) {
  return shape.batch * shape.height.output * shape.width.output;
}

bool sums_in_floats(const ConvolutionShape& shape) {
  return shape.groups > 1 && convolution_method_applies(ConvolutionMethod::kDepthwise, shape) &&
         taps_of(shape) <= kMostExactTaps;
}

/// The shape as the float kernels see it. A group with an odd count of channels gets a zero more.
ConvolutionShape in_pairs(ConvolutionShape shape) {
  shape.input_channels = ceil_div(shape.input_channels / shape.groups, 2) * shape.groups;
  return shape;
}

/// Reads codes less their zero point. Flipping the top bit of an int8 adds 128 and makes a uint8.
struct Centring {
  uint8_t flip;
  int16_t zero;

  Centring(bool is_signed, uint8_t zero_code)
      : flip(is_signed ? 0x80 : 0), zero(static_cast<int16_t>(zero_code ^ flip)) {}

  Centring(const IntegerWeights& weights, int64_t column)
      : Centring(weights.is_signed, weights.zeros == nullptr ? uint8_t{0}
                                    : weights.has_one_zero   ? *weights.zeros
                                                             : weights.zeros[column]) {}

  int16_t operator()(uint8_t code) const { return static_cast<int16_t>((code ^ flip) - zero); }
};

/// To dense [taps, channels].
void pack_depthwise(const ConvolutionShape& shape, const IntegerWeights& weights, float* packed) {
  for (int64_t channel = 0; channel < shape.groups; ++channel) {
    const Centring centred(weights, channel);
    for (int64_t tap = 0; tap < taps_of(shape); ++tap) {
      packed[tap * shape.groups + channel] =
          centred(weights.codes[channel * weights.column_stride + tap * weights.depth_stride]);
    }
  }
}

/// As the direct convolution packs floats: each group in panels, over taps and then channels.
void pack_pairs(int64_t width, Team& team, const ConvolutionShape& shape,
                const IntegerWeights& weights, int16_t* packed) {
  const int64_t taps = taps_of(shape);
  const int64_t channels = shape.input_channels / shape.groups;
  const int64_t pairs = ceil_div(channels, 2);
  const int64_t columns = shape.output_channels / shape.groups;
  const int64_t panels = ceil_div(columns, width);
  const int64_t panel_size = taps * pairs * width * 2;
  const int64_t channel_stride = taps * weights.depth_stride;
  team.for_range(shape.groups * panels, panel_size, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      int16_t* panel = packed + index * panel_size;
      std::fill_n(panel, panel_size, int16_t{0});
      const int64_t first = index % panels * width;
      for (int64_t lane = 0; lane < std::min(width, columns - first); ++lane) {
        const int64_t column = index / panels * columns + first + lane;
        const Centring centred(weights, column);
        for (int64_t tap = 0; tap < taps; ++tap) {
          const uint8_t* codes =
              weights.codes + column * weights.column_stride + tap * weights.depth_stride;
          int16_t* target = panel + (tap * pairs * width + lane) * 2;
          for (int64_t channel = 0; channel < channels; ++channel) {
            target[(channel >> 1) * width * 2 + (channel & 1)] =
                centred(codes[channel * channel_stride]);
          }
        }
      }
    }
  });
}

struct Scratch {
  float* input;  // Centred: floats, or pairs.
  int64_t block_size = 0;
  float* sums;  // The whole output as floats, or for each seat a block of int32.
  std::byte* inner;
  size_t bytes;

  Scratch(const Primitives& simd, const ConvolutionShape& shape, int threads, std::byte* memory) {
    ScratchLayout layout(memory);
    if (sums_in_floats(shape)) {
      input = layout.take<float>(input_pixels(shape) * shape.input_channels);
      sums = layout.take<float>(output_pixels(shape) * shape.output_channels);
      inner = layout.take<std::byte>(kDepthwiseSteps.scratch_bytes(simd, shape, threads));
    } else {
      const ConvolutionShape paired = in_pairs(shape);
      input = layout.take<float>(input_pixels(shape) * paired.input_channels);
      block_size = round_up(std::min(output_pixels(shape), kMostRows) *
                                std::min(shape.output_channels, Tiling::kMostColumns),
                            kLineFloats);
      sums = layout.take<float>(block_size * threads);
      inner = layout.take<std::byte>(kDirectSteps.scratch_bytes(simd, paired, threads));
    }
    bytes = layout.bytes();
  }
};

void widen_input(Team& team, const IntegerConvolution& problem, int16_t* widened) {
  const ConvolutionShape& shape = problem.shape;
  const Centring centred(problem.is_input_signed, static_cast<uint8_t>(problem.input_zero));
  const int64_t channels = shape.input_channels / shape.groups;
  const int64_t runs = input_pixels(shape) * shape.groups;
  team.for_range(runs, ceil_div(channels, 2), [&](int64_t begin, int64_t end) {
    const uint8_t* input = problem.input;
    if (channels % 2 == 0) {
      std::transform(input + begin * channels, input + end * channels, widened + begin * channels,
                     centred);
      return;
    }
    for (int64_t run = begin; run < end; ++run) {
      *std::transform(input + run * channels, input + (run + 1) * channels,
                      widened + run * (channels + 1), centred) = 0;
    }
  });
}

/// Writes the part of the output whose dense sums are given, and which starts at (row, column).
void finish(const Primitives& simd, const IntegerConvolution& problem, SumBlock block, int64_t row,
            int64_t column) {
  const int64_t channels = problem.shape.output_channels;
  Rescaling part = problem.rescaling;
  part.epilogue = epilogue_from(with_stride(part.epilogue, channels), row, column);
  if (part.offsets != nullptr) {
    part.offsets += column;
  }
  if (part.scales.data != nullptr && !part.scales.is_scalar) {
    part.scales.data += column;
  }
  const int64_t width = part.quantization != nullptr ? 1 : sizeof(float);
  block.output = static_cast<std::byte*>(problem.output) + (row * channels + column) * width;
  block.output_stride = channels;
  simd.rescale(part, block);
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
  team.for_range(output_pixels(shape), channels, [&](int64_t begin, int64_t end) {
    float* sums = scratch.sums + begin * channels;
    for (int64_t index = 0; index < (end - begin) * channels; ++index) {
      const auto whole = static_cast<int32_t>(sums[index]);
      std::memcpy(sums + index, &whole, sizeof(whole));
    }
    finish(kernels.simd, problem, {sums, end - begin, channels}, begin, 0);
  });
}

void convolve_in_pairs(const Primitives& simd, Team& team, const IntegerConvolution& problem,
                       const Scratch& scratch) {
  widen_input(team, problem, reinterpret_cast<int16_t*>(scratch.input));
  const Convolution paired{.shape = in_pairs(problem.shape),
                           .input = scratch.input,
                           .weights = reinterpret_cast<const float*>(problem.weights)};
  for_each_direct_product(
      simd, team, paired, scratch.inner,
      [&](Product product, int64_t pixel, int64_t channel, int seat) {
        product.is_paired = true;
        product.c = scratch.sums + seat * scratch.block_size;
        product.c_stride = product.columns;
        multiply_in_slices(simd, product);
        finish(simd, problem, {product.c, product.rows, product.columns}, pixel, channel);
      });
}

}  // namespace

size_t packed_integer_convolution_bytes(const Kernels& kernels, const ConvolutionShape& shape) {
  return sums_in_floats(shape)
             ? packed_convolution_bytes(kernels, shape, ConvolutionMethod::kDepthwise)
             : packed_convolution_bytes(kernels, in_pairs(shape), ConvolutionMethod::kDirect);
}

void pack_integer_convolution(const Kernels& kernels, Team& team, const ConvolutionShape& shape,
                              const IntegerWeights& weights, std::byte* packed) {
  if (sums_in_floats(shape)) {
    pack_depthwise(shape, weights, reinterpret_cast<float*>(packed));
  } else {
    pack_pairs(kernels.simd.panel_width, team, shape, weights, reinterpret_cast<int16_t*>(packed));
  }
}

size_t integer_convolution_scratch_bytes(const Kernels& kernels, const ConvolutionShape& shape,
                                         int threads) {
  return Scratch(kernels.simd, shape, threads, nullptr).bytes;
}

void convolve(const Kernels& kernels, Team& team, const IntegerConvolution& problem,
              std::byte* scratch) {
  const ConvolutionShape& shape = problem.shape;
  if (output_pixels(shape) * shape.output_channels == 0) {
    return;
  }
  const Scratch parts(kernels.simd, shape, team.size(), scratch);
  if (sums_in_floats(shape)) {
    convolve_in_floats(kernels, team, problem, parts);
  } else {
    convolve_in_pairs(kernels.simd, team, problem, parts);
  }
}

}  // namespace ferrule::kernels
