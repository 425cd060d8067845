#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "offload/options.h"
#include "optimize/optimize.h"
#include "runtime/ports.h"

namespace ferrule {

struct SessionOptions {
  /// The most threads of the environment's that a run uses; 0 for all.
  int threads = 0;
  Optimization optimization = Optimization::kAll;
  RewriteLimits rewrites;
  /// In the order of preference. The CPU takes what they leave.
  std::vector<ProviderRequest> providers;
  FixedDimensions fixed_dimensions;
  std::optional<int64_t> seed;
};

}  // namespace ferrule
