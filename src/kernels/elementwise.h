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

/// output[i] = a[i] `operation` b[i] for `count` elements, exactly rounded. It runs on the calling
/// thread, as the inner step of a broadcast. The output may be an operand that is no scalar.
void combine(const Kernels& kernels, Arithmetic operation, Operand a, Operand b, int64_t count,
             float* output);

}  // namespace ferrule::kernels
