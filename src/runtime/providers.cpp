#include "runtime/providers.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/ascii.h"
#include "base/error.h"
#include "cpu/cpu_provider.h"
#include "provider/library.h"
#include "provider/library_provider.h"

namespace ferrule {
namespace {

/// Each takes a bit of `Node::zone`.
constexpr size_t kMostOffloads = 16;

struct BuiltIn {
  std::string_view name;
  std::unique_ptr<Provider> (*make)();
};

constexpr std::array kBuiltIn = {BuiltIn{"cpu", make_cpu_provider},
                                 BuiltIn{"reference", make_reference_provider}};

const BuiltIn* find_built_in(const std::string& name) {
  const auto* found = std::ranges::find(kBuiltIn, short_provider_name(name), &BuiltIn::name);
  return found != kBuiltIn.end() && !is_provider_path(name) ? found : nullptr;
}

Offload open_offload(Environment& environment, const ProviderRequest& request) {
  Offload offload{short_provider_name(request.name), parse_placement_options(request.options)};
  try {
    auto device = environment.devices.open(request.name, offload.options.device);
    offload.library = find_provider_library(request.name);
    offload.provider = make_library_provider(std::move(device));
    offload.name = offload.provider->name();
  } catch (const Error& error) {
    if (offload.options.strict || error.code() == ErrorCode::kInvalidArgument ||
        error.code() == ErrorCode::kCancelled) {
      throw;
    }
    offload.problem = error.what();
    const bool has_stop = offload.problem.ends_with('?') || offload.problem.ends_with('.');
    environment.logger->log(LogLevel::kWarning, "{}{} It is left out", offload.problem,
                            has_stop ? "" : ".");
  }
  return offload;
}

}  // namespace

std::vector<std::string> provider_names() {
  std::vector<std::string> names;
  names.reserve(kBuiltIn.size());
  for (const BuiltIn& provider : kBuiltIn) {
    names.emplace_back(provider.name);
  }
  for (ProviderFile& file : installed_providers()) {
    if (find_built_in(file.name) == nullptr) {
      names.push_back(std::move(file.name));
    }
  }
  return names;
}

bool is_built_in_provider(const std::string& name) {
  return find_built_in(name) != nullptr;
}

Lineup open_providers(Environment& environment, std::span<const ProviderRequest> requests) {
  Lineup lineup;
  for (const ProviderRequest& request : requests) {
    const BuiltIn* built_in = find_built_in(request.name);
    if (built_in != nullptr) {
      for (const auto& [key, value] : request.options) {
        require(lower_case(key) == "strict",
                "provider \"{}\" takes every node, so it has no option \"{}\"", built_in->name,
                key);
      }
      lineup.host = lineup.host ? lineup.host : built_in->make();
    } else if (lineup.host != nullptr) {
      const std::string message = text("provider \"{}\" comes after \"{}\", which takes every node",
                                       request.name, lineup.host->name());
      require(!parse_placement_options(request.options).strict, "{}", message);
      environment.logger->log(LogLevel::kWarning, "{}", message);
    } else {
      require(lineup.offloads.size() < kMostOffloads, "a session can have at most {} providers",
              kMostOffloads);
      lineup.offloads.push_back(open_offload(environment, request));
    }
  }
  lineup.host = lineup.host ? lineup.host : make_cpu_provider();
  return lineup;
}

Lineup reopen_providers(Environment& environment, const Lineup& earlier) {
  Lineup lineup{.host = earlier.host};
  for (const Offload& before : earlier.offloads) {
    Offload& offload = lineup.offloads.emplace_back(Offload{.name = before.name,
                                                            .options = before.options,
                                                            .problem = before.problem,
                                                            .library = before.library});
    if (before.provider != nullptr) {
      offload.provider =
          make_library_provider(environment.devices.open(offload.library, offload.options.device));
    }
  }
  return lineup;
}

}  // namespace ferrule
