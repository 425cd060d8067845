#pragma once

#include <cstdint>

#include "base/team.h"
#include "support/function_ref.h"
#include "support/integers.h"

// The portable matrix product, C = A * B, for float, double, uint32_t and uint64_t. Signed integers
// multiply as the unsigned ones of their width, which have the same bits and may wrap.

namespace ferrule {

/// A is `rows` by `depth`, and B is `depth` by `columns`.
struct ProductSize {
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

/// An operand, read through strides that count elements.
template <typename T>
struct MatrixView {
  const T* data;
  int64_t row_stride;
  int64_t column_stride = 1;

  MatrixView transposed() const { return {data, column_stride, row_stride}; }
  T operator()(int64_t row, int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }
};

/// Overwrites C, whose rows are `size.columns` apart. A default `Team` makes it serial, for use
/// inside a parallel loop. It does not allocate.
template <typename T>
void multiply(Team& team, ProductSize size, MatrixView<T> a, MatrixView<T> b, T* c);

// The parts of `multiply`, for batches, for a B that is computed as it is read, and for more work
// on a block of C while it is in cache.

/// B is copied a panel at a time, so that the inner loop reads contiguous memory whatever B's
/// layout. A panel of floats is 32 kB, and stays in cache while the rows of A pass by.
inline constexpr int64_t kPanelDepth = 128;
inline constexpr int64_t kPanelWidth = 64;

/// Copies a part of B to `panel`, whose rows are `kPanelWidth` apart.
template <typename T>
using PanelReader = FunctionRef<void(IndexRange depths, IndexRange columns, T* panel)>;

/// A part of C, at most a panel wide, in one product of a batch.
struct ProductBlock {
  int64_t batch;
  IndexRange rows;
  IndexRange columns;
};

/// Calls `body`, in parallel, on blocks that cover `batches` products.
void for_each_block(Team& team, int64_t batches, ProductSize size,
                    FunctionRef<void(const ProductBlock&)> body);

/// Overwrites one block of C. `a` and `c` are the whole matrices of the block's product.
template <typename T>
void multiply_block(const ProductBlock& block, ProductSize size, MatrixView<T> a, MatrixView<T> b,
                    T* c);

/// As above. Each panel's share is summed in `T`, and the shares in `Sum`, which is `T` or else
/// uint32_t for floats that hold whole numbers.
template <typename T, typename Sum>
void multiply_panels(const ProductBlock& block, ProductSize size, MatrixView<T> a,
                     PanelReader<T> read_b, Sum* c);

}  // namespace ferrule
