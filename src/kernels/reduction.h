#pragma once

#include <cstdint>

#include "base/team.h"
#include "kernels/kernels.h"

namespace ferrule::kernels {

enum class ReductionKind : uint8_t {
  kSum,
  kMean,  ///< NaN of no elements.
  kMax,   ///< NaN if an element is, and -infinity of none.
};

/// From dense [outer, length, inner] to [outer, inner].
struct Reduction {
  ReductionKind kind = ReductionKind::kSum;
  int64_t outer = 1;
  int64_t length = 0;
  int64_t inner = 1;
  const float* input = nullptr;
  float* output = nullptr;
};

void reduce(const Kernels& kernels, Team& team, const Reduction& problem);

}  // namespace ferrule::kernels
