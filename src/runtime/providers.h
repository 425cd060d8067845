#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "provider/provider.h"

namespace ferrule {

/// The short name of the provider at `index`, or null past the last.
const char* provider_name(size_t index);

/// The short name of a provider that goes by this name, in any letter case. Throws if none does.
std::string resolve_provider(std::string_view name);

/// The providers with these short names, and the CPU after them unless it is among them.
std::vector<std::unique_ptr<Provider>> make_providers(std::span<const std::string> names);

}  // namespace ferrule
