#pragma once

#include <openvino/core/partial_shape.hpp>
#include <openvino/core/type/element_type.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "ferrule/provider.h"

// The host's values and nodes in OpenVINO's terms.

namespace ferrule::openvino {

using HostValue = ferrule_graph_value;
using HostNode = ferrule_graph_node;

/// Why a node is declined, if it is.
using Reason = std::optional<std::string>;

/// Dynamic for a type that the provider does not hand to OpenVINO.
ov::element::Type element_of(const HostValue& value);

ov::PartialShape shape_of(const HostValue& value);

/// The index of the value that the ONNX bytes call this: 7 for "v7".
std::optional<size_t> value_named(std::string_view name);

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

}  // namespace ferrule::openvino
