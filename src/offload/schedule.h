#pragma once

#include <vector>

#include "graph/graph.h"

namespace ferrule {

/// Nodes that run together: a segment, or one node that the host evaluates by itself.
struct StageNodes {
  bool is_segment = true;
  /// As `Node::provider`. The nodes of an offloaded segment, less its shape arithmetic, are a
  /// partition.
  size_t provider = Node::kNotOffloaded;
  std::vector<const Node*> nodes;
  /// For each node of a segment, whether it is shape arithmetic, which is done when binding.
  std::vector<bool> at_bind;

  bool is_offloaded() const { return provider != Node::kNotOffloaded; }
};

/// Cuts a graph into stages that run one after another, so they form no cycle.
///
/// In a segment, every size follows from the shapes of the inputs and the data of those inputs that
/// give sizes, so a segment ends where a size depends on data that it computes. Otherwise
/// partitions are as large as can be: the host does all that it can before one begins, and the
/// provider all that it can before it ends. With nothing offloaded, nodes keep the graph's order.
std::vector<StageNodes> schedule(const Graph& graph);

}  // namespace ferrule
