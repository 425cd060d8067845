#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "graph/model.h"
#include "offload/placer.h"

namespace ferrule {

/// What became of a node of the file.
struct NodeFate {
  enum Kind { kRemoved, kShapeArithmetic, kControlFlow, kOnHost, kOffloaded };

  Kind kind = kRemoved;
  size_t provider = Node::kNotOffloaded;
};

/// A placement in terms of the file.
struct PlacementReport {
  std::vector<NodeFate> fates;   ///< For each of `Model::file_nodes`.
  std::vector<Reasons> reasons;  ///< As in `Placement`.

  /// Whether the node was there for this provider to take, and runs elsewhere.
  bool falls_back(size_t node, size_t provider) const {
    const NodeFate& fate = fates[node];
    return fate.kind >= NodeFate::kOnHost && fate.provider > provider;
  }

  /// How many of the file's nodes an offload computes, or for `Node::kNotOffloaded` the host.
  size_t nodes_on(size_t provider) const {
    return std::ranges::count_if(fates, [&](const NodeFate& fate) {
      return fate.kind >= NodeFate::kOnHost && fate.provider == provider;
    });
  }
};

/// Call before the graph is planned, which takes its constants.
PlacementReport report_on(Placement& placement, size_t file_node_count);

/// `node 41 "/encoder/Add_2" (Add)`, after the nodes whose bodies it is in.
std::string describe_file_node(std::span<const FileNode> file_nodes, size_t index);

}  // namespace ferrule
