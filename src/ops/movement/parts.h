#pragma once

// Tensors that lie side by side along an axis of a larger one.

#include <cstdint>
#include <span>

#include "base/team.h"
#include "graph/tensor.h"

namespace ferrule {

/// A new tensor of the parts, one after another along an axis. There must be at least one.
Tensor concatenate(Team& team, std::span<const Tensor> parts, int64_t axis);

/// As `concatenate`, along a new axis.
Tensor stack(Team& team, std::span<const Tensor> parts, int64_t axis);

/// A new tensor of `length` positions from `first` along an axis, all of which must be in range.
Tensor take_part(Team& team, const Tensor& whole, size_t axis, int64_t first, int64_t length);

/// As `take_part` for one position, without the axis.
Tensor take_item(Team& team, const Tensor& whole, size_t axis, int64_t position);

}  // namespace ferrule
