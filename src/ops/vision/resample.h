#pragma once

#include <span>

#include "base/team.h"
#include "graph/tensor.h"
#include "support/resize_filter.h"

namespace ferrule {

/// Fills `y` with samples of `x`. There is a stretch for each axis, and neither tensor is empty.
/// `outside` points at the element for samples outside a crop. Only nearest sampling takes elements
/// other than float32 and float64.
void resample(Team& team, const Sampling& sampling, std::span<const AxisStretch> axes,
              const Tensor& x, const void* outside, const Tensor& y);

}  // namespace ferrule
