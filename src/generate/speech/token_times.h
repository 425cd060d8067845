#pragma once

#include <cstdint>
#include <vector>

#include "graph/tensor.h"

namespace ferrule {

/// The tick at which each token ends, by dynamic time warping over the first `ticks` positions of
/// `attention`, which is as `DecoderState::alignment` gives it, and is overwritten.
std::vector<int64_t> token_times(const Tensor& attention, int64_t ticks);

}  // namespace ferrule
