#pragma once

#include <string>
#include <vector>

#include "language/kernel.h"

namespace ferrule::gpu {

enum class Language { kWgsl, kCuda };

/// A kernel as text. Its entry point is `run`, which takes the parameters as one block of int32s,
/// padded to a multiple of four, and then the buffers.
struct Source {
  std::string text;
  int threads = 0;  ///< In a group.
  /// The first is the number of groups. WebGPU may have to launch more, and those do nothing.
  std::vector<Size> parameters;
  std::vector<BufferUse> buffers;
};

/// Leaves out the values, parameters and buffers that have no effect.
Source print(const Kernel& kernel, const Size& groups, Language language);

}  // namespace ferrule::gpu
