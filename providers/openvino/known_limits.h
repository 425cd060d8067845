#pragma once

#include "values.h"

namespace ferrule::openvino {

inline constexpr const char* kLacksOperator = "OpenVINO's ONNX front end lacks this operator";
inline constexpr const char* kMishandlesEmpty =
    "OpenVINO can crash on a tensor that is always empty";

/// Whether the node's sizes show that it computes with an empty tensor.
bool meets_empty_tensor(const ferrule_graph& graph, const HostNode& node);

/// Why OpenVINO is not even asked about a node: it would say yes, and then fail or be wrong.
Reason known_limit(const ferrule_graph& graph, const HostNode& node);

}  // namespace ferrule::openvino
