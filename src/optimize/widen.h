#pragma once

#include "graph/graph.h"

namespace ferrule {

/// Whether the node has a narrow float input that its kernel does not take.
bool needs_widening(const Node& node);

/// Makes those of the host compute in float32, in bodies too. A result stays in float32 for as long
/// as its readers can take that. It is still rounded before the file's own casts, and before
/// comparisons and roundings.
void widen_narrow_floats(Graph& graph);

}  // namespace ferrule
