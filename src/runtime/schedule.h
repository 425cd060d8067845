#pragma once

#include <memory>
#include <span>
#include <vector>

#include "graph/graph.h"
#include "provider/provider.h"

namespace ferrule {

/// Nodes that run together: a segment, or one node that the host evaluates by itself.
struct StageNodes {
  /// Null for the single node.
  const Provider* provider = nullptr;
  std::vector<const Node*> nodes;
  /// For each node of a segment, whether it is shape arithmetic, which is done when binding.
  std::vector<bool> at_bind;
};

/// Cuts a graph into stages. In a segment, every size follows from the shapes of the inputs and
/// the data of those inputs that give sizes, so a segment ends where a size depends on data that it
/// computes. Each node goes to the first provider that takes it; the last takes any.
std::vector<StageNodes> schedule(const Graph& graph,
                                 std::span<const std::unique_ptr<Provider>> providers);

}  // namespace ferrule
