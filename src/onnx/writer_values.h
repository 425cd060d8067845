#pragma once

#include <map>
#include <string>
#include <string_view>

#include "graph/graph.h"
#include "onnx/message.h"

// Tensors, types and attributes as the messages of a file.

namespace ferrule::onnx {

/// The name of each symbolic size so far, by its key.
using SizeNames = std::map<std::string, std::string>;

/// A TensorProto.
Message write_tensor(std::string_view name, const Tensor& tensor);

/// A ValueInfoProto. Without `size_names`, symbolic sizes go unnamed.
Message write_value_info(std::string_view name, const Value& value, SizeNames* size_names);

/// AttributeProtos.
Message write_attribute(const Attribute& attribute);
Message write_graph_attribute(std::string_view name, Message graph);

}  // namespace ferrule::onnx
