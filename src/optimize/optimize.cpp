#include "optimize/optimize.h"

#include "optimize/widen.h"

namespace ferrule {

void optimize(Graph& graph, Optimization /*level*/, std::span<const std::string_view> /*fusions*/,
              Team& /*team*/) {
  widen_narrow_floats(graph, Rounding::kAfterEachNode);
}

}  // namespace ferrule
