#pragma once

#include "graph/tensor.h"

namespace ferrule {

/// Copies between host tensors of one type and rank, keeping each element's coordinates. What `to`
/// has no room for is trimmed. Where it is the larger, it is padded with the one element of `fill`,
/// or with no `fill` by repeating the edge of `from`, which must not then be empty.
void copy_resized(const Tensor& from, const Tensor& to, const Tensor& fill = {});

}  // namespace ferrule
