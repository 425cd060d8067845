#pragma once

#include <span>

#include "graph/graph.h"
#include "support/function_ref.h"

namespace ferrule {

/// A copy of a graph, bodies included, that shares the data of its constants.
Graph clone(const Graph& graph);

/// Some nodes of a graph, as a graph of their own.
struct Excerpt {
  Graph graph;
  /// For each of its values, by id, the one that it is a copy of.
  std::vector<const Value*> originals;
};

/// Copies `nodes`, which are in running order. `fact_of` says what the copy of each value is to
/// know. A value that they read and do not make becomes a constant if its data is known, and else
/// an input, in the order of first reading.
Excerpt excerpt(std::span<const Node* const> nodes, std::span<const Value* const> outputs,
                FunctionRef<Fact(const Value&)> fact_of);

/// As above, with what the values know now.
Excerpt excerpt(std::span<const Node* const> nodes, std::span<const Value* const> outputs);

/// Visits a graph and then, depth first, the bodies of its nodes.
void for_each_graph(Graph& graph, FunctionRef<void(Graph&)> visit);

}  // namespace ferrule
