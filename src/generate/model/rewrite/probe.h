#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/team.h"
#include "graph/graph.h"

namespace ferrule {

/// A graph at one set of sizes: the shape of every value, and the elements of those that follow
/// from sizes, masks and positions alone. What depends on tokens or on the past is not computed.
class Probe {
 public:
  /// Each input has its shape, and may have its data. The probe keeps answering for the graph as it
  /// is now, whatever edits follow.
  Probe(const Graph& graph, std::span<const Fact> inputs, Team& team);

  Shape shape(const Value* value) const;

  /// No tensor if it is not known.
  const Tensor& data(const Value* value) const { return facts_[value->id()].constant; }

 private:
  void visit(const Node& node, Team& team);

  std::vector<Fact> facts_;
  std::vector<bool> varies_;  // Whether a value follows from the inputs.
};

/// An exported decoder, probed with `width` tokens after `past` others in each row.
struct ProbeCase {
  int64_t rows;
  int64_t width;
  int64_t past;
  Probe probe;

  int64_t total() const { return past + width; }
};

}  // namespace ferrule
