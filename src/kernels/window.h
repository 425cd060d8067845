#pragma once

#include <cstdint>

namespace ferrule::kernels {

/// How a window slides along one spatial axis. The default is the height of a 1-D problem.
///
/// Tap t of output o reads position `o * stride + t * dilation - pad_begin`, and whatever lies
/// outside [0, input) is padding. The caller chooses `output`, so windows may overhang.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;  ///< Matters only to an average that counts padding.

  constexpr int64_t position(int64_t out, int64_t tap) const {
    return out * stride + tap * dilation - pad_begin;
  }
  constexpr bool contains(int64_t place) const { return place >= 0 && place < input; }
};

}  // namespace ferrule::kernels
