#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graph/graph.h"

namespace ferrule {

/// An input or output as the file declares it.
struct Port {
  struct Dimension {
    int64_t size = -1;  ///< -1 unless it is fixed.
    std::string name;
    std::string denotation;
  };

  std::string name;
  /// As ONNX spells it: "tensor(float)", "seq(map(int64,tensor(float)))". Empty if undeclared.
  std::string spelling;
  /// Without a shape: that is in `dimensions`.
  Type type;
  /// Nothing if the rank is not declared, and for anything but a tensor or an optional one.
  std::optional<std::vector<Dimension>> dimensions;
  /// The initializer of an input that the caller may leave out.
  Tensor default_value;
};

/// What a file says about itself.
struct Metadata {
  int64_t ir_version = 0;
  std::vector<std::pair<std::string, int64_t>> opsets;  ///< The default domain is "ai.onnx".
  std::string producer_name;
  std::string producer_version;
  std::string domain;
  std::string description;
  std::string graph_name;
  std::string graph_description;
  std::optional<int64_t> model_version;
  std::vector<std::pair<std::string, std::string>> properties;
};

/// A node as the file has it, whatever became of it. A call of a function is one node.
struct FileNode {
  static constexpr size_t kMainGraph = SIZE_MAX;

  Origin origin;
  /// The index of the node in whose body it is, and the name of that body.
  size_t holder = kMainGraph;
  std::string body;
};

struct Model {
  Graph graph;
  std::vector<Port> inputs;   ///< One for each input of the graph.
  std::vector<Port> outputs;  ///< One for each output of the graph.
  Metadata metadata;
  std::vector<FileNode> file_nodes;  ///< In no order, but a holder comes before its body's nodes.
};

}  // namespace ferrule
