#pragma once

#include <cstdint>

#include "base/team.h"
#include "graph/graph.h"

namespace ferrule {

/// Replaces nodes whose results are known with constants, within a budget: a few bytes of a model
/// must not turn into gigabytes at load.
class Folder {
 public:
  Folder(const Graph& graph, Team& team);

  /// Lets DequantizeLinear of a constant fold. Other providers want to see it, so clean-up keeps
  /// it.
  void allow_dequantizing() { dequantizes_ = true; }

  Team& team() const { return team_; }

  /// Returns whether the node is gone.
  bool fold(Graph& graph, Node& node);

 private:
  bool may_compute(const Node& node);
  std::vector<Tensor> results_of(const Node& node);

  Team& team_;
  int64_t growth_left_;
  bool dequantizes_ = false;
};

}  // namespace ferrule
