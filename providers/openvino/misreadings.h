#pragma once

#include "values.h"

namespace ferrule::openvino {

/// Whether the node has a form that OpenVINO accepts, and then takes to mean something else or
/// cannot run. The ranks of its inputs and outputs are known.
Reason misreading(const ferrule_graph& graph, const HostNode& node);

}  // namespace ferrule::openvino
