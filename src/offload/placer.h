#pragma once

#include <span>
#include <vector>

#include "base/logger.h"
#include "offload/offload.h"
#include "optimize/optimize.h"

namespace ferrule {

/// A graph in which every node has its provider, ready to be planned.
struct Placement {
  Graph graph;
  /// For each offload, why it does not run the nodes that were there for it to take.
  std::vector<Reasons> reasons;
  std::vector<Journal::Entry> rewrites;
};

/// Decides which provider runs which node.
///
/// Each provider in turn gets the fusions that it lists and is offered what is left; the host has
/// the rest. Whatever is to be taken back (a fused node that is declined, a partition that is too
/// small or does not compile) is noted, and all is done again from the cleaned-up graph. So no
/// rewrite ever has to be undone.
class Placer {
 public:
  /// Cleans up the graph, which is prepared. `host` takes what the offloads leave.
  Placer(Graph graph, std::span<Offload> offloads, const Provider& host, Optimizer optimizer,
         Team& team, const Logger& logger);

  /// Call again after barring more nodes from a provider. With no offloads, call it only once.
  Placement place();

 private:
  struct Attempt;

  bool offer(Attempt& attempt, size_t provider);
  bool claim(Graph& graph, Reasons& reasons, size_t provider);
  bool bar_small_partitions(Graph& graph);

  Graph clean_;
  std::span<Offload> offloads_;
  const Provider& host_;
  Optimizer optimizer_;
  Team& team_;
  const Logger& logger_;
};

}  // namespace ferrule
