#include "offload/report.h"

#include "base/format.h"
#include "graph/copy.h"
#include "offload/shape_arithmetic.h"

namespace ferrule {

PlacementReport report_on(Placement& placement, size_t file_node_count) {
  PlacementReport report{std::vector<NodeFate>(file_node_count), std::move(placement.reasons)};
  for_each_graph(placement.graph, [&](const Graph& graph) {
    const NodeSet free = nodes_free_of_data(graph);
    for (const Node& node : graph.nodes()) {
      NodeFate fate{NodeFate::kOnHost, node.provider};
      if (node.is_offloaded()) {
        fate.kind = NodeFate::kOffloaded;
      } else if (!node.bodies.empty()) {
        fate.kind = NodeFate::kControlFlow;
      } else if (free.contains(&node)) {
        fate.kind = NodeFate::kShapeArithmetic;
      }
      // Of the parts that a node was expanded into, the weightiest speaks for it.
      for (const Origin& origin : node.origins) {
        if (fate.kind > report.fates[origin.index].kind) {
          report.fates[origin.index] = fate;
        }
      }
    }
  });
  for (size_t provider = 0; provider < report.reasons.size(); ++provider) {
    for (size_t node = 0; node < file_node_count; ++node) {
      if (std::string& reason = report.reasons[provider][node];
          reason.empty() && report.falls_back(node, provider)) {
        reason = "it was merged with a node that falls back";
      }
    }
  }
  return report;
}

std::string describe_file_node(std::span<const FileNode> file_nodes, size_t index) {
  const FileNode& node = file_nodes[index];
  const std::string name = node.origin.name.empty() ? "" : text(" \"{}\"", node.origin.name);
  const std::string own = text("node {}{} ({})", node.origin.position, name, node.origin.op);
  return node.holder == FileNode::kMainGraph
             ? own
             : text("{}: {}: {}", describe_file_node(file_nodes, node.holder), node.body, own);
}

}  // namespace ferrule
