#include "ops/merge_axes.h"

#include <algorithm>

namespace ferrule {

Shape merge_axes(const Shape& shape, std::span<Shape> strides, size_t least_rank) {
  Shape merged;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) {
      continue;
    }
    const auto continues = [&](const Shape& operand) {
      return operand[merged.size() - 1] == operand[axis] * shape[axis];
    };
    if (merged.empty() || !std::ranges::all_of(strides, continues)) {
      merged.push_back(1);
    }
    merged.back() *= shape[axis];
    for (Shape& operand : strides) {
      operand[merged.size() - 1] = operand[axis];
    }
  }
  for (Shape& operand : strides) {
    operand.resize(merged.size());
  }
  while (merged.size() < least_rank) {
    merged.insert(0, 1);
    for (Shape& operand : strides) {
      operand.insert(0, 0);
    }
  }
  return merged;
}

}  // namespace ferrule
