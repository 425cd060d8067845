#include "graph/shape.h"

#include "base/error.h"

namespace ferrule {

int64_t element_count(std::span<const int64_t> shape) {
  constexpr int64_t kMostElements = int64_t{1} << 56;
  require(shape.size() <= kMostDimensions, "a tensor has {} dimensions, but the limit is {}",
          shape.size(), kMostDimensions);
  int64_t product = 1;
  bool empty = false;
  for (const int64_t size : shape) {
    require(size >= 0, "shape {} has a negative size", shape);
    empty |= size == 0;
    const bool overflow = size > 0 && __builtin_mul_overflow(product, size, &product);
    require(!overflow && product <= kMostElements, "shape {} is too large", shape);
  }
  return empty ? 0 : product;
}

Shape dense_strides(std::span<const int64_t> shape) {
  Shape strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

Shape broadcast_strides(std::span<const int64_t> shape, size_t rank) {
  const Shape dense = dense_strides(shape);
  Shape strides(rank - shape.size(), 0);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    strides.push_back(shape[axis] == 1 ? 0 : dense[axis]);
  }
  return strides;
}

size_t resolve_axis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  require(axis >= -count && axis < count, "axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + count : axis;
}

AxisSplit split_at(std::span<const int64_t> shape, size_t axis) {
  return {element_count(shape.first(axis)), shape[axis], element_count(shape.subspan(axis + 1))};
}

}  // namespace ferrule
