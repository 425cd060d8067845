#include "ops/quantize/granularity.h"

#include <algorithm>

#include "base/error.h"
#include "support/integers.h"

namespace ferrule {

ScaleMap::Run ScaleMap::run_from(int64_t element) const {
  const int64_t row = element / split_.inner;
  const int64_t column = element % split_.inner;
  const int64_t position = row % split_.length;
  const int64_t left_in_line = split_.length - position;
  if (block_ == 0) {
    return split_.inner == 1 ? Run{element, left_in_line, position, true}
                             : Run{element, split_.inner - column, position, false};
  }
  const int64_t block = row / split_.length * ceil_div(split_.length, block_) + position / block_;
  if (split_.inner == 1) {
    return {element, std::min(block_ - position % block_, left_in_line), block, false};
  }
  return {element, split_.inner - column, block * split_.inner + column, true};
}

void ScaleMap::for_each_run(int64_t begin, int64_t end, FunctionRef<void(const Run&)> body) const {
  while (begin < end) {
    Run run = run_from(begin);
    run.length = std::min(run.length, end - begin);
    body(run);
    begin += run.length;
  }
}

Granularity::Granularity(const Attributes& attributes)
    : axis_(attributes.integer("axis", 1)), block_(attributes.integer("block_size", 0)) {
  require(block_ >= 0, "block_size should not be negative, but is {}", block_);
}

void Granularity::check(const InferContext& node) const {
  const Dims& scales = node.shape(1);
  const bool may_be_single = compatible(product(scales), 1);
  if (node.has_input(2)) {
    const Dims& zeros = node.shape(2);
    require(compatible(zeros, scales) || (may_be_single && compatible(product(zeros), 1)),
            "the scale has shape {}, but the zero point {}", scales, zeros);
  }
  if (may_be_single && (block_ == 0 || scales.size() <= 1)) {
    return;
  }
  Dims expected = node.shape(0);
  const size_t axis = resolve_axis(axis_, expected.size());
  if (block_ == 0) {
    expected = Dims{expected[axis]};
  } else {
    expected[axis] = ceil_div(expected[axis], block_);
  }
  require(compatible(scales, expected),
          "the scale should have shape {} for axis {} of shape {}, but has {}", expected, axis_,
          node.shape(0), scales);
}

ScaleMap Granularity::map(const Tensor& input, const Tensor& scales) const {
  if (scales.size() == 1) {
    return {};
  }
  return {split_at(input.shape(), resolve_axis(axis_, input.rank())), block_};
}

}  // namespace ferrule
