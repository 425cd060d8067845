#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/model.h"
#include "onnx/ports.h"

// A model as its file has it: values go by name, and functions are not inlined. Names point into
// the file's contents.

namespace ferrule::onnx {

struct GraphProto;

using Names = std::vector<std::string_view>;

/// The version of each domain. The default domain is "".
using Opsets = std::map<std::string_view, int64_t>;

/// Has data, a graph or a reference, or none of them after a problem.
struct AttributeProto {
  std::string_view name;
  std::optional<Attribute::Data> data;
  std::unique_ptr<GraphProto> graph;
  /// In a function, the attribute of the call that it stands for.
  std::string_view reference;
};

struct NodeProto {
  int64_t position = 0;
  std::string_view name;
  std::string_view domain;
  std::string_view op_type;
  std::string_view overload;
  /// An empty name is left out. The last one is not empty.
  Names inputs;
  Names outputs;
  /// Sorted by name.
  std::vector<AttributeProto> attributes;

  /// As `Node::op`.
  std::string op() const;
};

/// `node 41 "/encoder/Add_2" (Add)`
std::string to_string(const NodeProto& node);

struct Initializer {
  std::string_view name;
  Tensor tensor;  ///< None after a problem.
};

struct GraphProto {
  std::string_view name;
  std::string_view description;
  std::vector<PortProto> inputs;
  std::vector<PortProto> outputs;
  std::vector<Initializer> initializers;
  /// In running order.
  std::vector<NodeProto> nodes;
  /// What it and its bodies read but do not define.
  Names outer_names;
};

struct FunctionProto {
  Names inputs;
  Names outputs;
  /// Sorted by name.
  std::vector<AttributeProto> defaults;
  /// In running order.
  std::vector<NodeProto> nodes;
  Opsets opsets;
};

struct FunctionName {
  std::string_view domain;
  std::string_view name;
  std::string_view overload;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the comparison that this makes.
  friend auto operator<=>(const FunctionName&, const FunctionName&) = default;
};

struct ModelProto {
  Metadata metadata;
  Opsets opsets;
  GraphProto graph;
  std::map<FunctionName, FunctionProto> functions;
};

}  // namespace ferrule::onnx
