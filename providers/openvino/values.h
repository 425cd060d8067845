#pragma once

#include <openvino/core/partial_shape.hpp>
#include <openvino/core/type/element_type.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "common/nodes.h"

// The host's values in OpenVINO's terms.

namespace ferrule::openvino {

/// Why a node is declined, if it is.
using Reason = std::optional<std::string>;

/// Dynamic for a type that the provider does not hand to OpenVINO.
ov::element::Type element_of(const HostValue& value);

ov::PartialShape shape_of(const HostValue& value);

/// The index of the value that the ONNX bytes call this: 7 for "v7".
std::optional<size_t> value_named(std::string_view name);

}  // namespace ferrule::openvino
