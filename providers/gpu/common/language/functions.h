#pragma once

#include <limits>

#include "language/expr.h"

// Mathematical functions. Where WGSL promises little accuracy, or nothing for large arguments,
// they are built here from parts, so that every device gives much the same results.

namespace ferrule::gpu {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// These look at the bits, since a shader compiler may assume that floats are finite.
Expr is_nan(Expr x);
Expr is_infinite(Expr x);

/// For numbers that are not NaN.
Expr min(Expr a, Expr b);
Expr max(Expr a, Expr b);

/// NaN if either is.
Expr minimum(Expr a, Expr b);
Expr maximum(Expr a, Expr b);

/// `high` if the bounds cross. NaN stays NaN.
Expr clipped(Expr x, Expr low, Expr high);

/// The ends of a type's range, which for floats are the infinities.
Expr lowest(Type type);
Expr highest(Type type);

/// These three wrap, also for int32.
Expr sum(Expr a, Expr b);
Expr difference(Expr a, Expr b);
Expr product(Expr a, Expr b);

Expr abs(Expr x);
Expr floor(Expr x);
Expr round(Expr x);  ///< Ties go to the even number.
Expr sqrt(Expr x);
Expr exp(Expr x);
Expr expm1(Expr x);
Expr log(Expr x);
Expr log1p(Expr x);
Expr pow(Expr base, Expr exponent);
Expr sin(Expr x);
Expr cos(Expr x);
Expr tanh(Expr x);
Expr sigmoid(Expr x);
Expr erf(Expr x);
Expr erfc(Expr x);

}  // namespace ferrule::gpu
