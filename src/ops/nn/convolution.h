#pragma once

#include <cstdint>

#include "ops/linear/product.h"
#include "ops/nn/patches.h"
#include "ops/nn/window.h"
#include "ops/operator.h"

namespace ferrule {

/// What Conv shares with its integer and deformable kin: input 0 is the image, and input 1 the
/// weights, of shape [output channels, input channels / groups, kernel sizes...].
class Convolution : public Operator {
 public:
  double flops(const InferContext& node) const final;

 protected:
  explicit Convolution(const Attributes& attributes);

  /// One matrix product for each group of each image: the group's weights times its patches.
  struct Products {
    Patches patches;
    int64_t groups;
    int64_t count;
    ProductSize size;

    int64_t input_offset(int64_t batch) const {
      return batch * (size.depth / patches.taps()) * patches.plane_size();
    }
    int64_t first_filter(int64_t batch) const { return batch % groups * size.rows; }
    int64_t result_offset(int64_t batch) const { return batch * size.rows * size.columns; }

    template <typename T>
    MatrixView<T> filters(const T* weights, int64_t batch) const {
      return {weights + first_filter(batch) * size.depth, size.depth};
    }

    /// Adds to each row of a block the bias of its filter. `result` is the block's product.
    template <typename T>
    void add_bias(const ProductBlock& block, const T* bias, T* result) const {
      for (int64_t row = block.rows.begin; row < block.rows.end; ++row) {
        const T added = bias[first_filter(block.batch) + row];
        for (int64_t column = block.columns.begin; column < block.columns.end; ++column) {
          result[row * size.columns + column] += added;
        }
      }
    }
  };

  /// Checks the image and the weights against each other.
  Dims output_shape(const InferContext& node) const;

  Products products(const RunContext& node) const;

 private:
  Window window_;
  int64_t groups_;
};

}  // namespace ferrule
