#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>

#include "base/team.h"
#include "graph/shape.h"
#include "graph/tensor.h"

namespace ferrule {

/// Visits a dense output in runs along its innermost dimension, and keeps up to three operands in
/// step through their strides. Dimensions are merged where the strides allow, so runs are long.
class StridedWalk {
 public:
  static constexpr size_t kMostOperands = 3;

  /// `length` elements of the output from `output`, and where they start in each operand.
  struct Run {
    int64_t output;
    int64_t length;
    std::array<int64_t, kMostOperands> operands;
  };

  /// Each operand has a stride, in elements, for each dimension of `shape`. It may be zero or
  /// negative.
  StridedWalk(const Shape& shape, std::initializer_list<Shape> strides);

  /// Walks an output with dense inputs that broadcast to it. Every `step` is then 0 or 1.
  static StridedWalk broadcasting(const Tensor& output,
                                  std::initializer_list<const Tensor*> inputs);

  /// The distance between an operand's elements within a run.
  int64_t step(size_t operand) const { return strides_[operand].back(); }

  /// Calls `body` on runs that cover the output, in parallel. `cost` is per element.
  void for_each_run(Team& team, int64_t cost, FunctionRef<void(const Run&)> body) const;

 private:
  StridedWalk() = default;

  void merge(const Shape& shape, std::span<const Shape> strides);

  Shape shape_;
  std::array<Shape, kMostOperands> strides_;
};

}  // namespace ferrule
