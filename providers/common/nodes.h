#pragma once

#include <span>
#include <string_view>

#include "ferrule/provider.h"

// Reading the host's graphs.

namespace ferrule {

using HostValue = ferrule_graph_value;
using HostNode = ferrule_graph_node;

inline std::span<const size_t> inputs_of(const HostNode& node) {
  return {node.inputs, node.input_count};
}
inline std::span<const size_t> outputs_of(const HostNode& node) {
  return {node.outputs, node.output_count};
}

/// Null if it is left out.
const HostValue* input_of(const ferrule_graph& graph, const HostNode& node, size_t position);

/// Null if the node has none of this name.
const ferrule_attribute* find_attribute(const HostNode& node, std::string_view name);

int64_t integer_attribute(const HostNode& node, std::string_view name, int64_t fallback);

}  // namespace ferrule
