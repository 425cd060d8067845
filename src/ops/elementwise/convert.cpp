// There is no loop for each pair of types. Every type has a *carrier*, a C++ type of 32 or 64 bits
// that holds all its values, and a block of elements is widened to its carrier, converted to the
// target's carrier, and narrowed. Steps that would change nothing are left out.

#include "ops/elementwise/convert.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <utility>

#include "graph/dispatch.h"
#include "ops/elementwise/scalar.h"

namespace ferrule {
namespace {

using enum ElementType;

constexpr ElementSet kCarriers = kWideNumbers;
constexpr ElementSet kShortIntegers = {kInt8, kUint8, kInt16, kUint16};

ElementType carrier_of(ElementType type) {
  return kCarriers.has(type) ? type : kNarrowFloats.has(type) ? kFloat32 : kInt32;
}

/// The format of a narrow float that takes one byte, E8M0 aside.
FloatFormat byte_format(ElementType type) {
  switch (type) {
    case kFloat8E4M3FN: return kE4M3FnFormat;
    case kFloat8E4M3FNUZ: return kE4M3FnuzFormat;
    case kFloat8E5M2: return kE5M2Format;
    case kFloat8E5M2FNUZ: return kE5M2FnuzFormat;
    case kFloat6E2M3: return kE2M3Format;
    case kFloat6E3M2: return kE3M2Format;
    default: return kE2M1Format;
  }
}

struct Block {
  const void* input;
  void* output;
  int64_t count;

  template <typename From, typename To, typename Function>
  void map(Function function) const {
    const auto* first = static_cast<const From*>(input);
    std::transform(first, first + count, static_cast<To*>(output),
                   [function](From value) { return static_cast<To>(function(value)); });
  }
};

void widen(ElementType type, Block block) {
  if (type == kFloat16) {
    decode_float16(static_cast<const uint16_t*>(block.input), static_cast<float*>(block.output),
                   block.count);
  } else if (type == kBfloat16) {
    block.map<uint16_t, uint32_t>([](uint32_t code) { return code << 16; });
  } else if (type == kFloat8E8M0) {
    block.map<uint8_t, float>(decode_e8m0);
  } else if (kNarrowFloats.has(type)) {
    const FloatFormat format = byte_format(type);
    block.map<uint8_t, float>([format](uint8_t code) { return format.decode(code); });
  } else if (kNarrowIntegers.has(type)) {
    const int sign = -range_of(type).low;
    block.map<uint8_t, int32_t>([sign](uint8_t code) { return (code ^ sign) - sign; });
  } else if (type == kBool) {
    block.map<uint8_t, int32_t>([](uint8_t code) { return std::min<uint8_t>(code, 1); });
  } else {
    dispatch<kShortIntegers>(type, [&]<typename T>() { block.map<T, int32_t>(std::identity()); });
  }
}

void narrow(ElementType type, Block block, ConvertOptions options) {
  if (type == kFloat16) {
    encode_float16(static_cast<const float*>(block.input), static_cast<uint16_t*>(block.output),
                   block.count);
  } else if (type == kBfloat16) {
    block.map<float, uint16_t>([](float value) { return kBfloat16Format.encode(value); });
  } else if (type == kFloat8E8M0) {
    block.map<float, uint8_t>([options](float value) {
      return encode_e8m0(value, options.e8m0_rounding, options.saturate);
    });
  } else if (kNarrowFloats.has(type)) {
    const FloatFormat format = byte_format(type);
    block.map<float, uint8_t>([=](float value) { return format.encode(value, options.saturate); });
  } else if (element_size(type) == 2) {
    block.map<int32_t, uint16_t>(std::identity());
  } else {
    const int mask = (1 << element_info(type).bits) - 1;
    block.map<int32_t, uint8_t>([mask](int32_t value) { return value & mask; });
  }
}

/// From a carrier to that of `target`, or straight to bool.
void carry(ElementType carrier, ElementType target, Block block) {
  dispatch<kCarriers>(carrier, [&]<typename From>() {
    if (target == kBool) {
      block.map<From, uint8_t>([](From value) { return value != 0; });
    } else if (kNarrowFloats.has(target)) {
      using Wide = std::conditional_t<sizeof(From) == 8, From, double>;
      block.map<From, float>([](Wide value) { return round_to_odd(value); });
    } else if (kNarrowIntegers.has(target) && kFloats.has(carrier)) {
      const IntegerRange range = range_of(target);
      block.map<From, int32_t>(
          [range](double x) { return x > range.low - 1 && x < range.high + 1 ? x : 0; });
    } else {
      dispatch<kCarriers>(carrier_of(target), [&]<typename To>() {
        block.map<From, To>([](From value) { return converted<To>(value); });
      });
    }
  });
}

void convert_block(ElementType from, ElementType to, Block block, ConvertOptions options,
                   void* widened, void* carried) {
  const bool carries = to == kBool || carrier_of(from) != carrier_of(to);
  const bool narrows = to != kBool && to != carrier_of(to);
  const auto step_to = [&](void* output) {
    return Block{std::exchange(block.input, output), output, block.count};
  };
  if (from != carrier_of(from)) {
    widen(from, step_to(carries || narrows ? widened : block.output));
  }
  if (carries) {
    carry(carrier_of(from), to, step_to(narrows ? carried : block.output));
  }
  if (narrows) {
    narrow(to, block, options);
  }
}

}  // namespace

IntegerRange range_of(ElementType type) {
  const int codes = 1 << element_info(type).bits;
  const int low = ElementSet{kInt2, kInt4, kInt8, kInt16}.has(type) ? -codes / 2 : 0;
  return {low, low + codes - 1};
}

void convert(ElementType from, const void* input, ElementType to, void* output, int64_t count,
             ConvertOptions options) {
  if (!kConvertible.has(from) || !kConvertible.has(to)) {
    refuse("cannot convert elements of type {} to {}", from, to);
  }
  constexpr int64_t kBlock = 1024;
  alignas(64) std::array<std::byte, kBlock * sizeof(float)> widened;
  alignas(64) std::array<std::byte, kBlock * sizeof(float)> carried;
  for (int64_t first = 0; first < count; first += kBlock) {
    const Block block = {static_cast<const std::byte*>(input) + first * element_size(from),
                         static_cast<std::byte*>(output) + first * element_size(to),
                         std::min(kBlock, count - first)};
    if (from == to) {
      std::memmove(block.output, block.input, block.count * element_size(to));
    } else {
      convert_block(from, to, block, options, widened.data(), carried.data());
    }
  }
}

Tensor convert(const Tensor& tensor, ElementType to, ConvertOptions options) {
  if (tensor.element() == to) {
    return tensor;
  }
  Tensor result(to, tensor.shape());
  convert(tensor.element(), tensor.raw(), to, result.raw(), tensor.size(), options);
  return result;
}

}  // namespace ferrule
