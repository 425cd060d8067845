#pragma once

#include <cstdint>

namespace ferrule {

/// The scale at which uint8 codes just cover the numbers from `low` to `high`, which lie on either
/// side of zero. It is 1 if both are zero, and NaN if either is.
template <typename T>
constexpr T covering_scale(T low, T high) {
  return high == low ? 1 : (high - low) / UINT8_MAX;
}

}  // namespace ferrule
