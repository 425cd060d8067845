// Less its zero point, a code takes nine bits. Without dot products both operands are therefore
// widened to 16, where the multiply-add of pairs cannot saturate and zero points need no correction
// afterwards. Dot products take bytes, and leave the zero points for later.

#include "kernels/internal/integer_operands.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "kernels/internal/convolution_methods.h"
#include "kernels/internal/scratch.h"
#include "support/integers.h"

namespace ferrule::kernels {
namespace {

constexpr int16_t kMiddleCode = 128;

/// `Code` is int8_t or int16_t.
template <typename Code>
void pack_codes(int64_t width, Team& team, const ConvolutionShape& shape,
                const IntegerWeights& weights, const WordWeights& packed) {
  constexpr int64_t kInWord = sizeof(float) / sizeof(Code);
  const int64_t taps = shape.taps();
  const int64_t channels = shape.input_channels / shape.groups;
  const int64_t words = ceil_div(channels, kInWord);
  const int64_t columns = shape.output_channels / shape.groups;
  const int64_t panels = ceil_div(columns, width);
  const int64_t panel_size = taps * words * width * kInWord;
  const int64_t channel_stride = taps * weights.depth_stride;
  team.for_range(shape.groups * panels, panel_size, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      Code* panel = reinterpret_cast<Code*>(packed.panels) + index * panel_size;
      std::fill_n(panel, panel_size, Code{0});
      const int64_t first = index % panels * width;
      for (int64_t lane = 0; lane < std::min(width, columns - first); ++lane) {
        const int64_t column = index / panels * columns + first + lane;
        const Centring wanted = centring_of(weights, column);
        Centring centred = wanted;
        centred.zero = kInWord == 4 ? kMiddleCode : wanted.zero;
        uint32_t sum = 0;
        for (int64_t tap = 0; tap < taps; ++tap) {
          const uint8_t* codes =
              weights.codes + column * weights.column_stride + tap * weights.depth_stride;
          Code* target = panel + (tap * words * width + lane) * kInWord;
          for (size_t channel = 0; channel < static_cast<size_t>(channels); ++channel) {
            const int16_t code = centred(codes[channel * channel_stride]);
            target[channel / kInWord * width * kInWord + channel % kInWord] =
                static_cast<Code>(code);
            sum += code;
          }
        }
        packed.sums[column] = sum;
        packed.zeros[column] = wanted.zero - centred.zero;
      }
    }
  });
}

/// For runs of channels that do not fill their last word.
template <typename Code, typename Convert>
void spread_codes(const uint8_t* input, int64_t runs, int64_t channels, float padding,
                  const Convert& convert, float* words) {
  const int64_t length = ceil_div(channels, sizeof(float) / sizeof(Code));
  for (int64_t run = 0; run < runs; ++run, input += channels, words += length) {
    std::memcpy(words + length - 1, &padding, sizeof padding);
    std::transform(input, input + channels, reinterpret_cast<Code*>(words), convert);
  }
}

}  // namespace

Centring centring_of(const IntegerWeights& weights, int64_t column) {
  const uint8_t zero =
      weights.zeros != nullptr ? weights.zeros[weights.has_one_zero ? 0 : column] : 0;
  return {weights.is_signed, zero};
}

ConvolutionShape in_words(const Kernels& kernels, ConvolutionShape shape) {
  shape.input_channels =
      ceil_div(shape.input_channels / shape.groups, kernels.integers.codes_in_word) * shape.groups;
  return shape;
}

WordWeights::WordWeights(const Kernels& kernels, const ConvolutionShape& shape, std::byte* memory) {
  ScratchLayout layout(memory);
  panels = layout.take<float>(kDirectSteps.packed_floats(kernels.simd, in_words(kernels, shape)));
  sums = layout.take<uint32_t>(shape.output_channels);
  zeros = layout.take<int32_t>(shape.output_channels);
  bytes = layout.bytes();
}

void pack_words(const Kernels& kernels, Team& team, const ConvolutionShape& shape,
                const IntegerWeights& weights, std::byte* packed) {
  const auto pack = kernels.has_dot_products() ? pack_codes<int8_t> : pack_codes<int16_t>;
  pack(kernels.simd.panel_width, team, shape, weights, WordWeights(kernels, shape, packed));
}

WordInput input_in_words(const Kernels& kernels, Team& team, const IntegerConvolution& problem,
                         float* scratch) {
  const IntegerPrimitives& integers = kernels.integers;
  const Centring centred(problem.is_input_signed, static_cast<uint8_t>(problem.input_zero));
  const uint8_t flip = centred.flip ^ integers.input_bias;
  const bool keeps_bytes = kernels.has_dot_products();
  WordInput input{.words = scratch};
  if (keeps_bytes) {
    input.zero = centred.zero - integers.input_bias;
    input.padding = std::bit_cast<float>(0x01010101U * static_cast<uint8_t>(input.zero));
  }

  const int64_t channels = problem.shape.input_channels / problem.shape.groups;
  const int64_t length = ceil_div(channels, integers.codes_in_word);
  const bool fills_words = channels % integers.codes_in_word == 0;
  if (keeps_bytes && fills_words && flip == 0 &&
      reinterpret_cast<uintptr_t>(problem.input) % alignof(float) == 0) {
    input.words = reinterpret_cast<const float*>(problem.input);
    return input;
  }
  const int64_t runs = input_pixels(problem.shape) * problem.shape.groups;
  team.for_range(runs, fills_words ? length : channels, [&](int64_t begin, int64_t end) {
    const uint8_t* codes = problem.input + begin * channels;
    float* words = scratch + begin * length;
    if (fills_words) {
      integers.prepare_codes(codes, (end - begin) * channels, centred, words);
    } else if (keeps_bytes) {
      const auto flipped = [flip](uint8_t code) { return static_cast<uint8_t>(code ^ flip); };
      spread_codes<uint8_t>(codes, end - begin, channels, input.padding, flipped, words);
    } else {
      spread_codes<int16_t>(codes, end - begin, channels, input.padding, centred, words);
    }
  });
  return input;
}

}  // namespace ferrule::kernels
