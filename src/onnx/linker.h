#pragma once

#include "graph/model.h"
#include "onnx/place.h"
#include "onnx/protos.h"
#include "onnx/reader.h"

namespace ferrule::onnx {

/// Turns names into edges: builds the graph and its bodies, and inlines the calls of functions.
Model link_model(const ModelProto& proto, IsBuiltIn is_built_in, const Place& place);

}  // namespace ferrule::onnx
