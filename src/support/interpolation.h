#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace ferrule {

/// The weight of an element at a distance from a sample, which is zero from 1 on.
inline double linear_weight(double distance) {
  return std::max(1 - std::abs(distance), 0.0);
}

/// Keys's cubic convolution kernel, which is zero from 2 on. `slope` is its slope at 1.
inline double cubic_weight(double distance, double slope) {
  const double x = std::abs(distance);
  if (x <= 1) {
    return ((slope + 2) * x - (slope + 3)) * x * x + 1;
  }
  return x < 2 ? slope * (x - 1) * (x - 2) * (x - 2) : 0;
}

/// The whole number at or below a coordinate. One that is huge or NaN is far outside any tensor.
inline int64_t index_below(double coordinate) {
  constexpr double kFar = 0x1p60;
  return static_cast<int64_t>(std::floor(coordinate > -kFar ? std::min(coordinate, kFar) : -kFar));
}

}  // namespace ferrule
