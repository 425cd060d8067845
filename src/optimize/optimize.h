#pragma once

#include <span>
#include <string_view>

#include "base/team.h"
#include "graph/graph.h"

namespace ferrule {

/// Numbered as `ferrule_optimization`.
enum class Optimization { kNone, kBasic, kAll };

/// Rewrites a prepared graph, bodies included, for the host to run. At every level, nodes whose
/// kernels take no narrow floats get float32 instead. `fusions` are those that the provider wants.
void optimize(Graph& graph, Optimization level, std::span<const std::string_view> fusions,
              Team& team);

}  // namespace ferrule
