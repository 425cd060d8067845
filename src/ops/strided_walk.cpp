#include "ops/strided_walk.h"

#include <algorithm>

#include "ops/merge_axes.h"

namespace ferrule {

StridedWalk::StridedWalk(const Shape& shape, std::initializer_list<Shape> strides) {
  merge(shape, {strides.begin(), strides.size()});
}

StridedWalk StridedWalk::broadcasting(const Tensor& output,
                                      std::initializer_list<const Tensor*> inputs) {
  std::array<Shape, kMostOperands> strides;
  std::ranges::transform(inputs, strides.begin(), [&](const Tensor* input) {
    return broadcast_strides(input->shape(), output.rank());
  });
  StridedWalk walk;
  walk.merge(output.shape(), std::span(strides).first(inputs.size()));
  return walk;
}

void StridedWalk::merge(const Shape& shape, std::span<const Shape> strides) {
  strides_.fill(Shape(shape.size()));
  std::ranges::copy(strides, strides_.begin());
  shape_ = merge_axes(shape, strides_, 1);
}

void StridedWalk::for_each_run(Team& team, int64_t cost, FunctionRef<void(const Run&)> body) const {
  const size_t inner = shape_.size() - 1;
  team.for_range(element_count(shape_), cost, [&](int64_t begin, int64_t end) {
    Shape position(shape_.size());
    Run run{.output = begin};
    const auto move_along = [&](size_t axis, int64_t distance) {
      position[axis] += distance;
      for (size_t operand = 0; operand < kMostOperands; ++operand) {
        run.operands[operand] += distance * strides_[operand][axis];
      }
    };
    for (int64_t rest = begin, axis = inner; rest > 0; rest /= shape_[axis--]) {
      move_along(axis, rest % shape_[axis]);
    }
    while (run.output < end) {
      run.length = std::min(shape_[inner] - position[inner], end - run.output);
      body(run);
      run.output += run.length;
      move_along(inner, run.length);
      for (size_t axis = inner; axis > 0 && position[axis] == shape_[axis]; --axis) {
        move_along(axis, -shape_[axis]);
        move_along(axis - 1, 1);
      }
    }
  });
}

}  // namespace ferrule
