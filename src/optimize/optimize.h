#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/team.h"
#include "graph/graph.h"
#include "optimize/fold.h"
#include "optimize/journal.h"

namespace ferrule {

/// Numbered as `ferrule_optimization`.
enum class Optimization { kNone, kBasic, kAll };

/// What `RewriteLimits::disabled` may hold, sorted.
std::vector<std::string> rewrite_names();

/// Rewrites one prepared graph, bodies included, in the order of these methods. A copy goes on from
/// the same point, for a copy of the graph.
class Optimizer {
 public:
  using Fusions = std::span<const std::string_view>;

  Optimizer(const Graph& graph, Optimization level, RewriteLimits limits, Team& team);

  /// Stays within standard ONNX, and keeps the file's element types and its quantisation.
  void clean_up(Graph& graph);

  /// Makes the fused operators that a provider has asked for.
  void fuse(Graph& graph, Fusions fusions);

  /// Readies what is not offloaded for the host's kernels. At every level, those that take no
  /// narrow floats get float32 instead.
  void finish_for_host(Graph& graph, Fusions fusions);

  const Journal& journal() const { return journal_; }

 private:
  void rewrite_with(Graph& graph, bool may_fuse, Fusions fusions);

  Optimization level_;
  Folder folder_;
  Journal journal_;
};

}  // namespace ferrule
