#pragma once

#include <string>
#include <vector>

#include "graph/model.h"
#include "onnx/place.h"
#include "onnx/protos.h"
#include "onnx/reader.h"
#include "onnx/wire.h"

// What a source asks for beyond the file.

namespace ferrule::onnx {

/// Adds those of the source's initializers that replace none: each takes the place of an input, or
/// defines a name that the graph reads and the file leaves undefined.
void add_initializers(GraphProto& graph, const Source& source, const Place& place);

/// What the main graph's inner annotations say of these tensors, where they say anything.
std::vector<Port> read_annotations(Extent model, const std::vector<std::string>& names);

}  // namespace ferrule::onnx
