#pragma once

#include "base/team.h"
#include "graph/tensor.h"

namespace ferrule {

/// Fills `output` with the slices of `data` at `indices` along an axis. Checks the indices.
void gather(Team& team, const Tensor& data, size_t axis, const Tensor& indices,
            const Tensor& output);

}  // namespace ferrule
