#pragma once

#include <optional>
#include <string>

#include "options.h"

namespace testing_provider {

/// The float32 scalar that a model with a fault takes as a further input. Zero makes it right.
inline constexpr const char* kFaultInput = "fault";

/// The index of the node that the options put a fault in, if it shows in this partition.
std::optional<size_t> faulty_node(const ferrule_graph& graph, const Options& options);

/// The graph's ONNX bytes, with `kFaultInput` added to the first output of a node.
std::string with_fault(const ferrule_graph& graph, size_t node);

}  // namespace testing_provider
