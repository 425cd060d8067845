#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ferrule/provider.h"

namespace ferrule::gpu {

struct Options {
  std::string device;  ///< A number, or part of a name in lower case. Empty for the best.
  bool is_float16 = false;
  bool allows_software = false;
};

/// `ignored` are options of ONNX Runtime's provider that have no effect here, and get a warning.
Options parse_options(const ferrule_host& host, std::span<const char* const> keys,
                      const char* const* values, std::span<const std::string_view> ignored);

/// The position among the devices' names of the one that the options ask for.
size_t choose_device(const Options& options, std::span<const std::string> names);

}  // namespace ferrule::gpu
