#pragma once

#include "kernels/simd/elementwise.h"
#include "kernels/simd/integers.h"
#include "kernels/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace ferrule::kernels::FERRULE_ISA {

/// Converts between numbers and their codes, which it holds as floats from 0 to 255. An int8 code
/// is 128 more than its value here, and has its top bit flipped on the way to and from memory.
class Coder {
 public:
  HWY_INLINE explicit Coder(const Quantization& quantization)
      : flip_(quantization.is_signed ? 0x80 : 0),
        scale_(splat(quantization.scale)),
        zero_(splat(static_cast<float>(quantization.zero + flip_))) {}

  HWY_INLINE Vector code_of(Vector number) const {
    const Vector rounder = splat(kRounder);  // What it garbles is out of range anyway.
    const Vector code = hn::Sub(hn::Add(hn::Div(number, scale_), rounder), hn::Sub(rounder, zero_));
    return hn::Min(hn::IfThenElseZero(hn::Gt(code, zeros()), code), splat(UINT8_MAX));
  }

  HWY_INLINE Vector number_of(Vector code) const { return hn::Mul(hn::Sub(code, zero_), scale_); }

  HWY_INLINE Vector read(const uint8_t* source, AllLanes /*lanes*/) const {
    return load_bytes(source, flip_);
  }

  HWY_INLINE Vector read(const uint8_t* source, SomeLanes lanes) const {
    uint8_t bytes[kLanes] = {};
    std::memcpy(bytes, source, std::min<size_t>(lanes.count, kLanes));
    return load_bytes(bytes, flip_);
  }

  HWY_INLINE void write(Vector code, uint8_t* target, AllLanes /*lanes*/) const {
    store_bytes(code, flip_, target);
  }

  HWY_INLINE void write(Vector code, uint8_t* target, SomeLanes lanes) const {
    uint8_t bytes[kLanes];
    store_bytes(code, flip_, bytes);
    std::memcpy(target, bytes, std::min<size_t>(lanes.count, kLanes));
  }

 private:
  uint8_t flip_;
  Vector scale_;
  Vector zero_;
};

inline void quantize(const Quantization& quantization, const float* input, int64_t count,
                     uint8_t* output) {
  const Coder coder(quantization);
  for_each_vector(count, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
    coder.write(coder.code_of(lanes.load(input + i)), output + i, lanes);
  });
}

inline void dequantize(const Quantization& quantization, const uint8_t* input, int64_t count,
                       float* output) {
  const Coder coder(quantization);
  for_each_vector(count, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
    lanes.store(coder.number_of(coder.read(input + i, lanes)), output + i);
  });
}

inline void quantize_and_back(const Quantization& there, const Quantization& back,
                              const float* input, int64_t count, float* output) {
  const Coder encoder(there);
  const Coder decoder(back);
  map_block({input, output, 0, 1, count},
            [&](Vector x) FERRULE_LAMBDA { return decoder.number_of(encoder.code_of(x)); });
}

inline Extent extent(const float* input, int64_t count) {
  Vector low = zeros();
  Vector high = zeros();
  Vector nan = zeros();  // All bits are set, which is a NaN too, in a lane that has met one.
  for_each_vector(count, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
    const Vector x = lanes.load(input + i);
    low = hn::Min(low, x);
    high = hn::Max(high, x);
    nan = hn::Or(nan, hn::VecFromMask(kFloats, hn::IsNaN(x)));
  });
  const float zero_or_nan = sum_of_lanes(nan);
  return {zero_or_nan - hn::GetLane(hn::MaxOfLanes(kFloats, hn::Neg(low))),
          zero_or_nan + hn::GetLane(hn::MaxOfLanes(kFloats, high))};
}

/// Calls `write(value, row, index, lanes)` with all that comes before the activation.
template <typename Write>
HWY_INLINE void scale_sums(const Rescaling rescaling, const SumBlock block, const Write& write) {
  const Operand scales = rescaling.scales;
  const Epilogue& epilogue = rescaling.epilogue;
  const auto* offsets = reinterpret_cast<const float*>(rescaling.offsets);
  for (int64_t band = 0; band < block.rows; band += kTileRows) {
    const int64_t end = std::min<int64_t>(band + kTileRows, block.rows);
    for_each_vector(block.columns, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
      const Vector offset = offsets != nullptr ? lanes.load(offsets + i) : zeros();
      const Vector scale = scales.data == nullptr ? zeros()
                           : scales.is_scalar     ? splat(*scales.data)
                                                  : lanes.load(scales.data + i);
      const Vector bias = epilogue.bias != nullptr ? lanes.load(epilogue.bias + i) : splat(-0.0F);
      for (int64_t row = band; row < end; ++row) {
        Vector value = add_integers(lanes.load(block.sums + row * block.stride + i), offset);
        if (scales.data != nullptr) {
          value = hn::Add(hn::Mul(integers_to_floats(value), scale), bias);
        }
        if (epilogue.residual != nullptr) {
          value =
              hn::Add(value, lanes.load(epilogue.residual + row * epilogue.residual_stride + i));
        }
        write(value, row, i, lanes);
      }
    });
  }
}

inline void rescale(const Rescaling& rescaling, const SumBlock& block) {
  const SplitActivation activation(rescaling.epilogue.activation);
  const bool has_bounds = activation.has_floor();
  const bool quantizes = rescaling.quantization != nullptr;
  auto* codes = static_cast<uint8_t*>(block.output);
  const int64_t code_stride = block.output_stride;
  if (quantizes && !activation.has_second_pass()) {
    const Coder coder(*rescaling.quantization);
    scale_sums(rescaling, block, [&](Vector x, int64_t row, int64_t i, auto lanes) FERRULE_LAMBDA {
      coder.write(coder.code_of(has_bounds ? activation.bound(x) : x),
                  codes + row * code_stride + i, lanes);
    });
    return;
  }
  float* values = quantizes ? block.sums : static_cast<float*>(block.output);
  const int64_t stride = quantizes ? block.stride : block.output_stride;
  scale_sums(rescaling, block, [&](Vector x, int64_t row, int64_t i, auto lanes) FERRULE_LAMBDA {
    lanes.store(has_bounds ? activation.bound(x) : x, values + row * stride + i);
  });
  activation.second_pass(values, stride, block.rows, block.columns);
  for (int64_t row = 0; quantizes && row < block.rows; ++row) {
    quantize(*rescaling.quantization, values + row * stride, block.columns,
             codes + row * code_stride);
  }
}

}  // namespace ferrule::kernels::FERRULE_ISA
HWY_AFTER_NAMESPACE();
