#pragma once

// Convolutions in which a lane is an output channel, and reads only lanes of the same vector: the
// one input channel of its own, or the few of its group.

#include "kernels/simd/elementwise.h"
#include "kernels/simd/vector.h"
#include "kernels/simd/windows.h"

HWY_BEFORE_NAMESPACE();
namespace ferrule::kernels::FERRULE_ISA {

/// Neighbouring output pixels that are summed together: enough sums to keep the multipliers busy,
/// and few enough to leave registers for a row of up to 7 weights.
inline constexpr int kStripPixels = 8;

/// Up to kStripPixels of one output row.
struct Strip {
  const WindowRow& row;
  const float* weights;
  int64_t members;  ///< The channels of a group.
  const Epilogue& epilogue;
  SplitActivation activation;
  IndexRange vertical;
  int64_t x = 0;
  int64_t pixels = 0;
};

/// Computes one vector of channels. `add_row(sums, input, weights)` adds one row of the kernel.
template <typename Lanes, typename AddRow>
HWY_INLINE void depthwise_vector(const Strip& strip, int64_t channel, Lanes lanes,
                                 const AddRow& add_row) {
  const WindowRow& row = strip.row;
  const Epilogue& epilogue = strip.epilogue;
  const Vector bias = epilogue.bias != nullptr ? lanes.load(epilogue.bias + channel) : zeros();
  Vector sums[kStripPixels];
  FERRULE_UNROLL
  for (Vector& sum : sums) {
    sum = bias;
  }
  for (int64_t tap = strip.vertical.begin; tap < strip.vertical.end; ++tap) {
    add_row(sums,
            row.image + row.height.position(row.y, tap) * row.width.input * row.channels + channel,
            strip.weights + tap * strip.members * row.width.kernel * row.channels + channel);
  }
  const int64_t pixels = strip.pixels;
  if (epilogue.residual != nullptr) {
    const float* residual = epilogue.residual + strip.x * epilogue.residual_stride + channel;
    FERRULE_UNROLL
    for (int pixel = 0; pixel < kStripPixels; ++pixel) {
      if (pixel < pixels) {
        sums[pixel] = hn::Add(sums[pixel], lanes.load(residual + pixel * epilogue.residual_stride));
      }
    }
  }
  FERRULE_UNROLL
  for (Vector& sum : sums) {
    sum = strip.activation.bound(sum);
  }
  const int64_t stride = row.output_stride;
  float* output = row.output + strip.x * stride + channel;
  FERRULE_UNROLL
  for (int pixel = 0; pixel < kStripPixels; ++pixel) {
    if (pixel < pixels) {
      lanes.store(sums[pixel], output + pixel * stride);
    }
  }
}

/// Calls `add(spread, taps)` for each member of a group. `spread` gives every lane of a vector of
/// inputs that member of its group.
template <bool kGrouped, typename Add>
HWY_INLINE void for_each_member(const Strip& strip, const float* taps, const Add& add) {
  if constexpr (kGrouped) {
    const hn::RebindToSigned<Floats> integers;
    const auto firsts =
        hn::And(hn::Iota(integers, 0), hn::Set(integers, -static_cast<int>(strip.members)));
    for (int member = 0; member < strip.members; ++member) {
      const auto sources = hn::IndicesFromVec(kFloats, hn::Add(firsts, hn::Set(integers, member)));
      add([&](Vector value) FERRULE_LAMBDA { return hn::TableLookupLanes(value, sources); },
          taps + member * strip.row.width.kernel * strip.row.channels);
    }
  } else {
    add([](Vector value) FERRULE_LAMBDA { return value; }, taps);
  }
}

/// Any window.
template <bool kGrouped>
HWY_NOINLINE void depthwise_any_strip(const Strip& strip) {
  const WindowAxis width = strip.row.width;
  const int64_t channels = strip.row.channels;
  for_each_vector(channels, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
    const auto add_row = [&](Vector* sums, const float* input, const float* row) FERRULE_LAMBDA {
      for_each_member<kGrouped>(
          strip, row, [&](const auto& spread, const float* taps) FERRULE_LAMBDA {
            for (int64_t tap = 0; tap < width.kernel; ++tap) {
              const Vector weight = lanes.load(taps + tap * channels);
              FERRULE_UNROLL
              for (int pixel = 0; pixel < kStripPixels; ++pixel) {
                const int64_t x = width.position(strip.x + pixel, tap);
                if (width.contains(x)) {
                  sums[pixel] =
                      hn::MulAdd(spread(lanes.load(input + x * channels)), weight, sums[pixel]);
                }
              }
            }
          });
    };
    depthwise_vector(strip, i, lanes, add_row);
  });
}

/// A window without dilation across, over at least a vector of channels. Each input is loaded once
/// for all the pixels that read it.
template <int kWidth, int kStride, bool kGrouped = false>
HWY_NOINLINE void depthwise_strip(const Strip& strip) {
  constexpr int kSpan = (kStripPixels - 1) * kStride + kWidth;
  const int64_t channels = strip.row.channels;
  const int64_t left = strip.row.width.position(strip.x, 0);
  uint32_t inside = 0;  // A bit for each column of the span.
  for (int column = 0; column < kSpan; ++column) {
    inside |= static_cast<uint32_t>(strip.row.width.contains(left + column)) << column;
  }
  const auto add_row = [&](Vector* sums, const float* input, const float* row) FERRULE_LAMBDA {
    for_each_member<kGrouped>(
        strip, row, [&](const auto& spread, const float* taps) FERRULE_LAMBDA {
          Vector weights[kWidth];
          FERRULE_UNROLL
          for (int tap = 0; tap < kWidth; ++tap) {
            weights[tap] = load(taps + tap * channels);
          }
          int64_t offset = left * channels;
          FERRULE_UNROLL
          for (int column = 0; column < kSpan; ++column, offset += channels) {
            if (HWY_LIKELY((inside >> column & 1) != 0)) {
              const Vector value = spread(load(input + offset));
              FERRULE_UNROLL
              for (int tap = 0; tap < kWidth; ++tap) {
                const int start = column - tap;
                if (start >= 0 && start % kStride == 0 && start / kStride < kStripPixels) {
                  sums[start / kStride] = hn::MulAdd(value, weights[tap], sums[start / kStride]);
                }
              }
            }
          }
        });
  };
  // The last vector may overlap the one before it.
  for (int64_t channel = 0; channel < channels; channel += kLanes) {
    depthwise_vector(strip, std::min(channel, channels - kLanes), AllLanes{}, add_row);
  }
}

using StripKernel = void (*)(const Strip&);

inline StripKernel strip_kernel(const Strip& strip) {
  const WindowRow& row = strip.row;
  const WindowAxis& width = row.width;
  // Computing a channel twice would add a residual twice, if that is the output itself.
  const bool can_overlap = row.channels >= kLanes && strip.epilogue.residual != row.output;
  const bool is_usual =
      width.dilation == 1 && width.stride <= 2 && (row.channels % kLanes == 0 || can_overlap);
  const int64_t kernel = is_usual ? width.kernel : 0;
  if (strip.members > 1) {
    return kernel != 3         ? depthwise_any_strip<true>
           : width.stride == 1 ? depthwise_strip<3, 1, true>
                               : depthwise_strip<3, 2, true>;
  }
  switch (kernel) {
    case 1: return width.stride == 1 ? depthwise_strip<1, 1> : depthwise_any_strip<false>;
    case 3: return width.stride == 1 ? depthwise_strip<3, 1> : depthwise_strip<3, 2>;
    case 5: return width.stride == 1 ? depthwise_strip<5, 1> : depthwise_strip<5, 2>;
    case 7: return width.stride == 1 ? depthwise_strip<7, 1> : depthwise_any_strip<false>;
    default: return depthwise_any_strip<false>;
  }
}

inline void depthwise(const WindowRow& row, const float* weights, int64_t members,
                      const Epilogue& epilogue) {
  Strip strip{row,
              weights,
              members,
              epilogue,
              SplitActivation(epilogue.activation),
              taps_inside(row.height, row.y)};
  const StripKernel kernel = strip_kernel(strip);
  for (strip.x = row.begin; strip.x < row.end; strip.x += kStripPixels) {
    strip.pixels = std::min<int64_t>(kStripPixels, row.end - strip.x);
    kernel(strip);
    strip.activation.second_pass(row.output + strip.x * row.output_stride, row.output_stride,
                                 strip.pixels, row.channels);
  }
}

}  // namespace ferrule::kernels::FERRULE_ISA
HWY_AFTER_NAMESPACE();
