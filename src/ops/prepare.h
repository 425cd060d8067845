#pragma once

#include "base/problems.h"
#include "graph/graph.h"

namespace ferrule {

/// Makes a graph from a file ready to optimise and run: lowers old forms and compositions, gives
/// each node its operator, and infers types and shapes, in bodies too. Everything that is wrong
/// goes to `problems`, and the graph can run only if nothing did.
void prepare_graph(Graph& graph, Problems& problems);

/// Prepares one node that has no bodies, and returns its outputs. If the node is lowered, these are
/// the values that replace them.
Values prepare_node(Graph& graph, Node& node);

/// Infers the outputs of a prepared node again, after its inputs became better known. Whatever it
/// now finds wrong is left for a run to report, since the node may never be reached.
void infer_again(Node& node);

}  // namespace ferrule
