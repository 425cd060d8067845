#pragma once

#include <functional>
#include <vector>

#include "plan/planner.h"

// Products of matrices that are given as functions, so that one pair of kernels serves MatMul,
// quantised weights and convolutions.

namespace ferrule::gpu {

/// One side of a product. Its lines are the rows of the left one, or the columns of the right.
struct Factor {
  /// Gives `run` elements of a line, from a depth that is a multiple of `run`. They may reach past
  /// the end, if they are finite there.
  std::function<std::vector<Expr>(Expr batch, Expr line, Expr depth)> load;
  /// Whether a line lies together in memory. Neighbouring threads then load neighbouring depths.
  bool is_along_depth;
  int run = 1;  ///< 1, 2, 4, 8 or 16. Only the right side may have over 1.
};

struct Product {
  Size batches;
  Size rows;
  Size columns;
  Size depth;
  Factor left;
  Factor right;
  std::function<void(Expr batch, Expr row, Expr column, Expr sum)> write;
};

// These run only where `is_wanted` is 1.
void multiply_tiles(Planner& planner, const Product& product, const Size& is_wanted = 1);
void multiply_rows(Planner& planner, const Product& product, const Size& is_wanted);

/// 1 where `multiply_rows` is the better of the two, as in decoding.
Size has_few_rows(const Product& product);

/// Whichever suits the sizes. Both are compiled if the rows are not known.
void multiply(Planner& planner, const Product& product);

}  // namespace ferrule::gpu
