#pragma once

// Tensors that lie side by side along an axis of a larger one.

#include <cstdint>

#include "base/team.h"
#include "graph/dim.h"
#include "graph/tensor.h"

namespace ferrule {

/// Makes `whole` longer by `part` along an axis. Throws unless they agree on the other axes.
void append_shape(Dims& whole, const Dims& part, size_t axis);

/// Copies `part` into `whole`, where it begins at `first` along the axis.
void put_part(Team& team, const Tensor& part, const Tensor& whole, size_t axis, int64_t first);

/// The reverse of `put_part`.
void take_part(Team& team, const Tensor& part, const Tensor& whole, size_t axis, int64_t first);

}  // namespace ferrule
