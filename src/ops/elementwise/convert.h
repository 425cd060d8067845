#pragma once

// Conversion between element types, as Cast does it.
//
// Floats are rounded once, to the nearest with ties to even. An integer keeps its low bits. A float
// that becomes an integer is truncated, NaN to zero; out of range, it saturates for 32 and 64 bits,
// keeps the low bits of its int32 for 8 and 16, and is zero for 2 and 4, as in ml_dtypes.

#include <cstdint>

#include "graph/tensor.h"
#include "support/narrow_float.h"

namespace ferrule {

/// What can be converted: everything but strings and complex numbers.
inline constexpr ElementSet kConvertible = kNumbers | kBools | kNarrowFloats | kNarrowIntegers;

struct IntegerRange {
  int low;
  int high;
};

/// The lowest and highest values of an integer type of at most 16 bits.
IntegerRange range_of(ElementType type);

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
