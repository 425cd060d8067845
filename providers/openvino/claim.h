#pragma once

#include "device.h"

namespace ferrule::openvino {

/// Declines each node that OpenVINO cannot run, or would get wrong.
void claim_nodes(Device& device, ferrule_call* call, const ferrule_graph& graph);

}  // namespace ferrule::openvino
