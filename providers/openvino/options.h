#pragma once

#include <span>
#include <string>

namespace ferrule::openvino {

struct Options {
  std::string device = "CPU";     ///< In upper case. It may have a number: "GPU.1".
  std::string precision = "f32";  ///< "f32", "f16" or "bf16".
  std::string cache_dir;          ///< It exists, unless it is empty.
};

Options parse_options(std::span<const char* const> keys, const char* const* values);

}  // namespace ferrule::openvino
