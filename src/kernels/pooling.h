#pragma once

#include <cstdint>

#include "base/team.h"
#include "kernels/kernels.h"
#include "kernels/window.h"

namespace ferrule::kernels {

enum class PoolingKind : uint8_t {
  kMax,      ///< NaN if any tap is NaN, and -infinity for a window wholly in the padding.
  kAverage,  ///< Over the taps inside the input; NaN if there are none.
  /// Over the taps inside the input and its declared padding, but not those that overhang it.
  kAverageCountingPadding,
};

/// From [batch, height.input, width.input, channels] to
/// [batch, height.output, width.output, channels], both dense.
struct Pooling {
  PoolingKind kind = PoolingKind::kMax;
  int64_t batch = 1;
  int64_t channels = 0;
  WindowAxis height;
  WindowAxis width;
  const float* input = nullptr;
  float* output = nullptr;
};

void pool(const Kernels& kernels, Team& team, const Pooling& problem);

}  // namespace ferrule::kernels
