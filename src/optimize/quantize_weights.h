#pragma once

#include <cstdint>

#include "base/team.h"
#include "graph/graph.h"

namespace ferrule {

/// Rounds the constant float weights of MatMul and Gemm to 4 or 8 bits, in bodies too. The nodes
/// become com.microsoft.MatMulNBits that may round their inputs to 8 bits as well. Embeddings that
/// are tied to such weights share their codes, and other large ones get 8 bits. So do weights
/// that follow a layer norm with a few very large gains.
///
/// The graph is prepared. Calling this before clean-up spares folding the transposes of weights.
/// Returns false, and changes no weights, if there is no such product.
bool quantize_weights(Graph& graph, int64_t bits, Team& team);

}  // namespace ferrule
