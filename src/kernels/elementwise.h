#pragma once

#include <cstdint>

#include "base/team.h"
#include "kernels/activation.h"
#include "kernels/kernels.h"

namespace ferrule::kernels {

/// Applies the activation to `count` elements. The output may be the input.
void activate(const Kernels& kernels, Team& team, const Activation& activation, const float* input,
              int64_t count, float* output);

enum class Arithmetic : uint8_t { kAdd, kSubtract, kMultiply, kDivide };

/// A contiguous run of elements, or one element that stands for them all.
struct Operand {
  const float* data = nullptr;
  bool is_scalar = false;
  int64_t row_stride = 0;  ///< To the next run, where there are several.
};

}  // namespace ferrule::kernels
