#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/logger.h"
#include "base/team.h"
#include "ferrule/provider.h"

// The host's side of `ferrule_host`.

/// One call into a provider, and what the provider reports during it.
struct ferrule_call {
  ferrule::Team& team;
  /// In a claim, one for each node.
  std::span<std::optional<std::string>> refusals;
  std::string failure;
};

namespace ferrule {

/// The table of services for a device. The logger must outlive it.
ferrule_host host_services(const Logger& logger, size_t threads);

}  // namespace ferrule
