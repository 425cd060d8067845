#pragma once

#include "language/expr.h"

// 64-bit integers, as pairs of words. The operators of expr.h come here for them.

namespace ferrule::gpu::wide {

Expr add(Expr a, Expr b);
Expr subtract(Expr a, Expr b);
Expr multiply(Expr a, Expr b);
Expr is_equal(Expr a, Expr b);
Expr is_less(Expr a, Expr b);

/// From a number of 32 bits, as `convert` describes.
Expr from(Expr x);
Expr to_float(Expr x);

}  // namespace ferrule::gpu::wide
