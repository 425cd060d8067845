#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "driver.h"
#include "options.h"

// The common code is the whole of a provider but for these two, which each driver defines.

namespace ferrule::gpu {

struct Identity {
  const char* name;
  const char* description;
  /// The options of ONNX Runtime's provider of that name that have no counterpart here.
  std::span<const std::string_view> ignored_options;
};

Identity provider_identity();

std::unique_ptr<Driver> open_driver(const ferrule_host& host, const Options& options);

}  // namespace ferrule::gpu
