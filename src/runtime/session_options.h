#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/team.h"
#include "offload/options.h"
#include "optimize/optimize.h"
#include "runtime/ports.h"

namespace ferrule {

struct SessionOptions {
  /// The most threads of the environment's that a run uses; 0 for all.
  int threads = 0;
  /// Whether it has a pool of its own, of `threads` if that is not 0.
  bool private_pool = false;
  int most_branches = 1;  ///< As in `Services`.
  TeamOptions team;
  bool keeps_fingerprint = false;
  Optimization optimization = Optimization::kAll;
  RewriteLimits rewrites;
  /// In the order of preference. The CPU takes what they leave.
  std::vector<ProviderRequest> providers;
  FixedDimensions fixed_dimensions;
  std::optional<int64_t> seed;
  /// If set, it may change the prepared model, ports included. It is called again whenever the
  /// source is read again, and must then do the same.
  std::function<void(Model&, Team&)> adapt;
};

}  // namespace ferrule
