#pragma once

#include <memory>
#include <string>
#include <vector>

#include "offload/options.h"
#include "runtime/environment.h"

// The conformance kit: whether a provider keeps to provider.h, and computes what `reference` does.

namespace ferrule::conformance {

struct Check {
  enum Result { kPassed, kFailed, kDeclined, kSkipped };

  std::string group;
  std::string name;
  Result result = kPassed;
  std::string detail;
};

/// Throws if the request has a wrong option. Options for placement are left out.
std::vector<Check> run_kit(const std::shared_ptr<Environment>& environment,
                           const ProviderRequest& request);

}  // namespace ferrule::conformance
