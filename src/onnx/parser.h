#pragma once

#include <map>
#include <string>

#include "onnx/place.h"
#include "onnx/protos.h"
#include "onnx/tensors.h"
#include "onnx/wire.h"

namespace ferrule::onnx {

/// Reads a ModelProto. Its tensors are filled in once `loader` finishes. `replacements` stand in
/// for initializers of the main graph, whose own data is then not looked at.
ModelProto parse_model(Extent message, const std::map<std::string, Tensor>& replacements,
                       TensorLoader& loader, const Place& place);

}  // namespace ferrule::onnx
