#pragma once

#include <nlohmann/json.hpp>
#include <string>

// Slow to compile: for the sources of this layer only.

namespace ferrule {

using Json = nlohmann::ordered_json;

/// Names in a model need not be valid UTF-8, but JSON must be.
inline std::string json_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace ferrule
