#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "plan/planner.h"

namespace ferrule::gpu {

class Node;

/// Turns a node into operands, or declines it.
using Lower = void (*)(const Node&);

/// Turns a graph of the host's into a plan. Claiming a node is trying that on it alone, so the two
/// cannot disagree.
class Lowering {
 public:
  /// `find` gives null for an operator that has no kernel.
  Lowering(const ferrule_graph& graph, const Target& target, Lower (*find)(std::string_view op));

  Plan lower_graph();

  /// Why the node is declined, if it is.
  std::optional<std::string> try_alone(const HostNode& node);

  // For nodes.
  const ferrule_graph& graph() const { return graph_; }
  Planner& planner() { return *planner_; }
  Shape shape(size_t value);
  Operand operand(size_t value);
  void define(size_t value, const Operand& operand);
  Memory memory_for(size_t value);

 private:
  struct Use {
    int readers = 0;
    bool is_only_a_matrix = true;  ///< It is read only as a product's matrix, a filter or a table.
    std::optional<size_t> input;
    std::optional<size_t> output;
  };

  void start();
  void lower(const HostNode& node);
  Operand load(size_t value);
  Memory output_memory(size_t value);

  const ferrule_graph& graph_;
  const Target& target_;
  Lower (*find_)(std::string_view op);
  std::vector<Use> uses_;
  std::unordered_map<int64_t, Size> symbols_;
  bool is_trial_ = false;
  std::optional<Planner> planner_;
  std::unordered_map<size_t, Operand> operands_;
  std::unordered_map<size_t, Memory> outputs_;
};

}  // namespace ferrule::gpu
