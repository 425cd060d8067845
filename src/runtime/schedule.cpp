#include "runtime/schedule.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "ops/evaluate.h"

namespace ferrule {
namespace {

using NodeSet = std::unordered_set<const Node*>;

/// The nodes whose results follow from shapes and constants alone.
NodeSet nodes_free_of_data(const Graph& graph) {
  NodeSet free;
  const auto is_free = [&](const Value* value) {
    return value == nullptr || value->constant || free.contains(value->producer());
  };
  for (const Node& node : graph.nodes()) {
    if (is_plannable(node) && !node.spec->is(kRandom) &&
        (node.spec->is(kReadsOnlyShapes) || std::ranges::all_of(node.inputs(), is_free))) {
      free.insert(&node);
    }
  }
  return free;
}

/// Those of them that some size depends on.
NodeSet shape_arithmetic(const Graph& graph) {
  const NodeSet free = nodes_free_of_data(graph);
  NodeSet needed;
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    if (!is_plannable(*node)) {
      continue;
    }
    if (node->spec->is(kReadsOnlyShapes) && free.contains(&*node)) {
      needed.insert(&*node);
      continue;
    }
    for (size_t index = 0; index < node->inputs().size(); ++index) {
      const Value* input = node->input(index);
      if (input != nullptr && free.contains(input->producer()) &&
          (node->spec->sizes_from.has(index) || needed.contains(&*node))) {
        needed.insert(input->producer());
      }
    }
  }
  return needed;
}

bool takes_sizes_from(const Node& node, const NodeSet& producers) {
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    if (node.spec->sizes_from.has(index) && node.input(index) != nullptr &&
        producers.contains(node.input(index)->producer())) {
      return true;
    }
  }
  return false;
}

const Provider& place(const Node& node, std::span<const std::unique_ptr<Provider>> providers) {
  for (const auto& provider : providers.first(providers.size() - 1)) {
    if (!provider->decline(node)) {
      return *provider;
    }
  }
  return *providers.back();
}

}  // namespace

std::vector<StageNodes> schedule(const Graph& graph,
                                 std::span<const std::unique_ptr<Provider>> providers) {
  const NodeSet at_bind = shape_arithmetic(graph);
  std::vector<StageNodes> stages;
  NodeSet computed;  // By the last stage, when it runs.
  for (const Node& node : graph.nodes()) {
    if (!is_plannable(node)) {
      stages.push_back({.nodes = {&node}});
      continue;
    }
    const Provider* open = stages.empty() ? nullptr : stages.back().provider;
    const bool binds = at_bind.contains(&node);
    const Provider* provider = binds && open != nullptr ? open : &place(node, providers);
    if (provider != open || takes_sizes_from(node, computed)) {
      stages.push_back({.provider = provider});
      computed = {};
    }
    stages.back().nodes.push_back(&node);
    stages.back().at_bind.push_back(binds);
    if (!binds) {
      computed.insert(&node);
    }
  }
  return stages;
}

}  // namespace ferrule
