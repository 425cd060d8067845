#pragma once

#include "graph/graph.h"

// Each of these works on one graph, not on its bodies, and returns whether it changed anything.

namespace ferrule {

/// Makes later values use an earlier one that is sure to be equal: a small constant with the same
/// bits, shape arithmetic with the same symbolic contents, or the same operator on the same inputs.
bool merge_duplicates(Graph& graph);

/// Removes nodes whose results nothing needs, and captures that no body reads.
bool remove_unused(Graph& graph);

}  // namespace ferrule
