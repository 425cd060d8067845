#pragma once

#include "base/team.h"
#include "graph/graph.h"
#include "optimize/journal.h"

namespace ferrule {

/// Zeroes the denormal numbers among the weights and biases of the host's convolutions, in bodies
/// too. Weight decay leaves them in dead channels. They add less to a sum than its rounding does,
/// and yet Intel's processors take dozens of times as long to multiply by one.
///
/// It is no rule, since it reads every weight and so should run only once.
void zero_denormal_weights(Graph& graph, Journal& journal, Team& team);

}  // namespace ferrule
