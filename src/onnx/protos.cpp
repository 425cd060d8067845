#include "onnx/protos.h"

#include "base/format.h"

namespace ferrule::onnx {

std::string NodeProto::op() const {
  return domain.empty() ? std::string(op_type) : text("{}.{}", domain, op_type);
}

std::string to_string(const NodeProto& node) {
  const std::string name = node.name.empty() ? "" : text(" \"{}\"", node.name);
  return text("node {}{} ({})", node.position, name, node.op());
}

}  // namespace ferrule::onnx
