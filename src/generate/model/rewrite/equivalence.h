#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "generate/model/rewrite/probe.h"

namespace ferrule {

/// Checks that the nodes which work on tokens get from an edited graph what they got before.
class Equivalence {
 public:
  /// Call before the edits.
  explicit Equivalence(const Graph& graph);

  /// Row i of `edited` starts where all rows of `trials[i]` do. Throws if a node that was kept has
  /// another shape, or is given other sizes, positions or angles.
  void require(const Graph& graph, const Probe& edited, std::span<const ProbeCase> trials) const;

 private:
  /// What each node read, by one of its outputs.
  std::unordered_map<const Value*, Values> old_inputs_;
};

/// For each value, by id, whether the outputs follow from its elements, and not just from its
/// shape.
std::vector<bool> values_needed_for_their_data(const Graph& graph);

}  // namespace ferrule
