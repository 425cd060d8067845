#pragma once

#include <cstdint>

#include "graph/dim.h"
#include "graph/shape.h"
#include "ops/infer_context.h"
#include "ops/linear/product.h"

// NumPy's rules for a matrix product: leading dimensions broadcast, and an operand of rank 1 is a
// row on the left or a column on the right.

namespace ferrule {

/// Throws if the two cannot be multiplied.
Dims matmul_shape(const Dims& a, const Dims& b);

/// For an operator whose first two inputs are multiplied.
double matmul_flops(const InferContext& node);

/// The separate products that make up one of tensors.
class MatMulBatches {
 public:
  /// For shapes that `matmul_shape` has accepted.
  MatMulBatches(const Shape& a, const Shape& b);

  int64_t count() const { return element_count(shape_); }
  const ProductSize& size() const { return size_; }

  /// Where a batch's matrix starts, in elements, in each operand and in the result.
  int64_t a_offset(int64_t batch) const { return offset(batch, a_); }
  int64_t b_offset(int64_t batch) const { return offset(batch, b_); }
  int64_t result_offset(int64_t batch) const { return batch * size_.rows * size_.columns; }

  /// As above, for any tensor whose dimensions ahead of the last two broadcast to the batches.
  int64_t offset(int64_t batch, const Shape& operand) const;

 private:
  Shape a_;
  Shape b_;
  Shape shape_;
  ProductSize size_;
};

}  // namespace ferrule
