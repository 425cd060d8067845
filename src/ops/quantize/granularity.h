#pragma once

#include <cstdint>

#include "graph/attributes.h"
#include "ops/infer_context.h"
#include "support/function_ref.h"

namespace ferrule {

/// Which scale and zero point each element of a tensor has. The default is one for all.
class ScaleMap {
 public:
  /// Consecutive elements that all have the scale at `scale`, or that have consecutive scales.
  struct Run {
    int64_t first;
    int64_t length;
    int64_t scale;
    bool consecutive;
  };

  ScaleMap() = default;

  /// A `block` of 0 means a scale for each position along the axis.
  ScaleMap(AxisSplit split, int64_t block) : split_(split), block_(block) {}

  /// Calls `body` on runs that cover the elements from `begin` up to `end`.
  void for_each_run(int64_t begin, int64_t end, FunctionRef<void(const Run&)> body) const;

 private:
  Run run_from(int64_t element) const;

  AxisSplit split_ = {1, 1, INT64_MAX};
  int64_t block_ = 0;
};

/// How QuantizeLinear and DequantizeLinear spread their scales and zero points, which are inputs 1
/// and 2: one for the tensor, one for each position along an axis, or one for each block.
class Granularity {
 public:
  explicit Granularity(const Attributes& attributes);

  /// Checks the shapes of the scales and zero points.
  void check(const InferContext& node) const;

  ScaleMap map(const Tensor& input, const Tensor& scales) const;

 private:
  int64_t axis_;
  int64_t block_;
};

}  // namespace ferrule
