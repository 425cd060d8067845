#pragma once

#include <vector>

#include "onnx/place.h"
#include "onnx/protos.h"

namespace ferrule::onnx {

/// Puts each node after those that it or its bodies read from, in linear time. Nodes that are
/// already in such an order stay in it. Cycles are reported.
///
/// Returns the names that are read, by the nodes or as `outputs`, but are neither among `given` nor
/// made by a node.
Names sort_nodes(std::vector<NodeProto>& nodes, const Names& given, const Names& outputs,
                 const Place& place);

}  // namespace ferrule::onnx
