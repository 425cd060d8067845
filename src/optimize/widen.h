#pragma once

#include "graph/graph.h"

namespace ferrule {

enum class Rounding {
  kAfterEachNode,
  /// A result stays in float32 for as long as its readers can take that. The file's own casts to a
  /// narrow type still round, and so do the inputs of comparisons and roundings.
  kWhereNeeded,
};

/// Whether the node has a narrow float input that its kernel does not take.
bool needs_widening(const Node& node);

/// Makes those nodes compute in float32, with casts around them, in bodies too. Returns whether
/// there were any.
bool widen_narrow_floats(Graph& graph, Rounding rounding);

}  // namespace ferrule
