#pragma once

// Conversion between element types, as Cast does it.
//
// Floats are rounded once, to the nearest with ties to even. An integer keeps its low bits. A float
// that becomes an integer is truncated, NaN to zero; out of range, it saturates at 32 bits or at
// the target's width if that is more, and then keeps its low bits.

#include <cstdint>

#include "graph/tensor.h"
#include "support/narrow_float.h"

namespace ferrule {

/// What can be converted: everything but strings and complex numbers.
inline constexpr ElementSet kConvertible = kNumbers | kBools | kNarrowFloats | kNarrowIntegers;

/// These matter only to the 8-bit floats.
struct ConvertOptions {
  /// Whether what is out of range becomes the largest value, and not infinity or NaN.
  bool saturate = true;
  PowerRounding e8m0_rounding = PowerRounding::kUp;
};

/// Converts `count` elements. `input` may be `output` if the types are equally wide.
void convert(ElementType from, const void* input, ElementType to, void* output, int64_t count,
             ConvertOptions options = {});

/// The tensor itself if it has the type already, and otherwise a converted copy.
Tensor convert(const Tensor& tensor, ElementType to, ConvertOptions options = {});

}  // namespace ferrule
