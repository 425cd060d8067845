#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "graph/graph.h"

// Which opsets a prepared graph is written in.

namespace ferrule::onnx {

/// The domain of a node's operator. The default domain is "".
std::string_view domain_of(const Node& node);

/// The version of each domain that the graph or its bodies use: the lowest in which every node
/// means what it does now. Throws if there is none. The names point into the graph.
std::map<std::string_view, int64_t> choose_opsets(const Graph& graph);

/// Whether `opset` has no such attribute, and means what the node does without it.
bool is_implied(const Node& node, const Attribute& attribute, int64_t opset);

/// The IR version that came with this version of the default domain.
int64_t ir_version_for(int64_t opset);

}  // namespace ferrule::onnx
