#include "offload/placement_check.h"

#include <algorithm>

#include "base/error.h"
#include "graph/copy.h"
#include "offload/schedule.h"
#include "offload/shape_arithmetic.h"

namespace ferrule {
namespace {

bool holds_nodes_of(const Node& node, size_t provider) {
  return node.provider == provider || std::ranges::any_of(node.bodies, [&](const Body& body) {
           return std::ranges::any_of(body.graph->nodes(), [&](const Node& inner) {
             return holds_nodes_of(inner, provider);
           });
         });
}

/// The nodes on a path from one of the provider's to another that are not its own, and those that
/// have its nodes in their bodies.
void add_splitters(const Graph& graph, size_t provider, std::vector<const Node*>& splitters) {
  NodeSet after;
  for (const Node& node : graph.nodes()) {
    const auto follows = [&](const Value* in) { return in && after.contains(in->producer()); };
    if (holds_nodes_of(node, provider) || std::ranges::any_of(node.inputs(), follows)) {
      after.insert(&node);
    }
  }
  NodeSet before;
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    if (!holds_nodes_of(*node, provider) && !before.contains(&*node)) {
      continue;
    }
    for (const Value* input : node->inputs()) {
      before.insert(input != nullptr ? input->producer() : nullptr);
    }
    if (node->provider != provider && after.contains(&*node)) {
      splitters.push_back(&*node);
    }
  }
}

class PlacementCheck {
 public:
  PlacementCheck(const PlacementReport& report, const Offload& offload, size_t provider,
                 std::span<const FileNode> file_nodes)
      : report_(report), offload_(offload), provider_(provider), file_nodes_(file_nodes) {}

  void check_strict() const {
    std::vector<std::string> lines;
    for (size_t index = 0; index < file_nodes_.size(); ++index) {
      if (report_.falls_back(index, provider_)) {
        lines.push_back(line_for(index));
      }
    }
    if (!lines.empty()) {
      refuse("provider \"{}\" is strict, but {} would fall back:{}", offload_.name,
             lines.size() == 1 ? "a node" : text("{} nodes", lines.size()), listed(lines));
    }
  }

  void check_partitions(Graph& root) const {
    size_t partitions = 0;
    std::vector<const Node*> splitters;
    std::vector<std::string> lines;
    for_each_graph(root, [&](const Graph& graph) {
      add_splitters(graph, provider_, splitters);
      for (const StageNodes& stage : schedule(graph)) {
        partitions += stage.provider == provider_ ? 1 : 0;
      }
      add_size_readers(graph, lines);
    });
    if (partitions <= offload_.options.max_partitions) {
      return;
    }
    for (const size_t index : file_indices(splitters)) {
      if (report_.fates[index].kind != NodeFate::kShapeArithmetic) {
        lines.push_back(line_for(index));
      }
    }
    refuse("provider \"{}\" would have {} partitions, but max_partitions is {}{}{}", offload_.name,
           partitions, offload_.options.max_partitions,
           lines.empty() ? "" : ". These nodes split the graph:", listed(lines));
  }

 private:
  void add_size_readers(const Graph& graph, std::vector<std::string>& lines) const {
    NodeSet own;
    for (const Node& node : graph.nodes()) {
      if (node.provider != provider_) {
        continue;
      }
      if (takes_sizes_from(node, own)) {
        lines.push_back(text("{}: the size of its result depends on data",
                             describe_file_node(file_nodes_, node.origins.front().index)));
      }
      own.insert(&node);
    }
  }

  std::string line_for(size_t index) const {
    const NodeFate& fate = report_.fates[index];
    std::string reason = report_.reasons[provider_][index];
    if (fate.kind == NodeFate::kControlFlow) {
      reason = "the host runs control flow";
    } else if (fate.provider < provider_) {
      reason = "an earlier provider took it";
    }
    return text("{}: {}", describe_file_node(file_nodes_, index), reason);
  }

  static std::string listed(std::span<const std::string> lines) {
    constexpr size_t kMostListed = 12;
    std::string list;
    for (const std::string& line : lines.first(std::min(lines.size(), kMostListed))) {
      list += "\n  " + line;
    }
    return lines.size() > kMostListed ? text("{}\n  and {} more, which `ferrule explain` lists",
                                             list, lines.size() - kMostListed)
                                      : list;
  }

  const PlacementReport& report_;
  const Offload& offload_;
  size_t provider_;
  std::span<const FileNode> file_nodes_;
};

}  // namespace

void check_placement(Graph& graph, const PlacementReport& report, std::span<const Offload> offloads,
                     std::span<const FileNode> file_nodes) {
  for (size_t provider = 0; provider < offloads.size(); ++provider) {
    const PlacementCheck check(report, offloads[provider], provider, file_nodes);
    if (offloads[provider].options.strict) {
      check.check_strict();
    }
    if (offloads[provider].options.max_partitions != SIZE_MAX) {
      check.check_partitions(graph);
    }
  }
}

}  // namespace ferrule
