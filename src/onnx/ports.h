#pragma once

#include <string>

#include "graph/model.h"
#include "onnx/wire.h"

namespace ferrule::onnx {

/// An input or output of any graph, or the value of an attribute that is a type.
struct PortProto {
  /// Its spelling is empty unless the whole type is declared and can be used.
  Port port;
  /// What in its type Ferrule does not implement, if anything: "a sparse tensor".
  std::string unsupported;
};

/// Reads a ValueInfoProto.
PortProto parse_value_info(Extent message);

/// Reads a TypeProto.
PortProto parse_type(Extent message);

/// The type with its shape, which has a fresh symbol for each dimension that is not fixed.
Type declared_type(const Port& port);

}  // namespace ferrule::onnx
