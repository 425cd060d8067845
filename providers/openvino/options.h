#pragma once

#include <span>
#include <string>

#include "ferrule/provider.h"

namespace ferrule::openvino {

struct Options {
  std::string device = "CPU";     ///< In upper case. It may have a number: "GPU.1".
  std::string precision = "f32";  ///< "f32", "f16" or "bf16".
  std::string cache_dir;          ///< It exists, unless it is empty.
};

/// It also takes the options of ONNX Runtime's provider, and warns of those that have no effect.
Options parse_options(const ferrule_host& host, std::span<const char* const> keys,
                      const char* const* values);

}  // namespace ferrule::openvino
