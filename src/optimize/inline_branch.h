#pragma once

#include "graph/graph.h"

namespace ferrule {

/// Replaces an If whose condition is constant with the nodes of the branch that it takes. Returns
/// whether the node is gone.
bool inline_known_branch(Graph& graph, Node& node);

}  // namespace ferrule
