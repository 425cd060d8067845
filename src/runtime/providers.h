#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "offload/offload.h"
#include "runtime/environment.h"

namespace ferrule {

/// The short names of the providers that are built in, and of those that can be found by name.
std::vector<std::string> provider_names();

bool is_built_in_provider(const std::string& name);

/// The providers of one session.
struct Lineup {
  std::vector<Offload> offloads;
  /// The first built-in one that was asked for, or else the CPU. It takes whatever is left.
  std::shared_ptr<const Provider> host;
};

/// Opens the providers that are asked for. One that cannot be used is a warning unless it is
/// strict; a wrong option is an error.
Lineup open_providers(Environment& environment, std::span<const ProviderRequest> requests);

/// The same providers, with a new device for each that was lost. One that was in use and does not
/// open now is an error, so that the caller can try again.
Lineup reopen_providers(Environment& environment, const Lineup& earlier);

}  // namespace ferrule
