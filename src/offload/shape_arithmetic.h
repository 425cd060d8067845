#pragma once

#include <unordered_set>

#include "graph/graph.h"

namespace ferrule {

using NodeSet = std::unordered_set<const Node*>;

/// Whether the size of the node's result depends on data that one of `producers` makes.
bool takes_sizes_from(const Node& node, const NodeSet& producers);

/// The host's nodes whose results follow from shapes and constants alone.
NodeSet nodes_free_of_data(const Graph& graph);

/// Those of them that are done when binding: all that some size depends on, and the small ones that
/// follow from those, which would otherwise cut a partition for the sake of a few numbers.
NodeSet shape_arithmetic(const Graph& graph);

}  // namespace ferrule
