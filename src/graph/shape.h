#pragma once

#include <cstdint>
#include <span>

#include "support/small_vector.h"

namespace ferrule {

/// Concrete sizes, outermost first. Also used for strides, axes and coordinates.
using Shape = SmallVector<int64_t, 6>;

/// Far above what models use, and low enough that work per dimension stays small.
inline constexpr size_t kMostDimensions = 64;

/// The product of the sizes. Throws if one is negative, or if those that are not zero make more
/// than could ever be allocated. So arithmetic on a tensor's sizes and offsets cannot overflow.
int64_t element_count(std::span<const int64_t> shape);

/// Row-major strides, in elements.
Shape dense_strides(std::span<const int64_t> shape);

/// The strides that read a dense tensor of `shape` as if broadcast to `rank` dimensions.
Shape broadcast_strides(std::span<const int64_t> shape, size_t rank);

/// Resolves an axis that may count from the end. Throws if it is out of range.
size_t resolve_axis(int64_t axis, size_t rank);

/// A shape seen from one axis: the products of the sizes before it and after it.
struct AxisSplit {
  int64_t outer;
  int64_t length;
  int64_t inner;
};

AxisSplit split_at(std::span<const int64_t> shape, size_t axis);

}  // namespace ferrule
