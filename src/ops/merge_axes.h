#pragma once

#include <span>

#include "graph/shape.h"

namespace ferrule {

/// The same walk over `shape` with the fewest axes, but `least_rank` at least. Each operand's
/// strides are replaced with those for the shape that is returned.
Shape merge_axes(const Shape& shape, std::span<Shape> strides, size_t least_rank);

}  // namespace ferrule
