#pragma once

#include <optional>
#include <string>

#include "values.h"

namespace ferrule::openvino {

/// Why OpenVINO is not even asked about a node: it would say yes, and then fail or be wrong.
std::optional<std::string> known_limit(const ferrule_graph& graph, const HostNode& node);

}  // namespace ferrule::openvino
