#pragma once

#include <openvino/core/model.hpp>

#include "ferrule/provider.h"

// What is done to a model that OpenVINO has read from the host's ONNX bytes.

namespace ferrule::openvino {

enum class Weights { kBorrowed, kCopied };

/// Turns the inputs that stand for the graph's weights into constants.
void attach_weights(ov::Model& model, const ferrule_graph& graph, Weights weights);

/// Tells OpenVINO the sizes that the host knows and that it cannot infer, as after a Reshape whose
/// target the host computes. Its fusions and its choice of kernels depend on them.
void restore_sizes(ov::Model& model, const ferrule_graph& graph);

/// OpenVINO's ReduceMax starts from the lowest finite float, so it never gives minus infinity, by
/// which attention tells a row that is wholly masked. This mends it, and ReduceMin.
void keep_infinities(ov::Model& model);

}  // namespace ferrule::openvino
