#pragma once

#include "graph/graph.h"

namespace ferrule {

/// Makes a graph compute logits for one token of each row, as [batch, 1, vocabulary].
/// `logits` are those of all tokens and have no readers. `last` is int64 [batch, 1]: the positions
/// of the wanted tokens when the rows are put end to end.
void keep_last_logits(Graph& graph, Value* logits, Value* last);

}  // namespace ferrule
