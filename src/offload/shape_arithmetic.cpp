#include "offload/shape_arithmetic.h"

#include <algorithm>

#include "base/cancellation.h"
#include "ops/evaluate.h"

namespace ferrule {
namespace {

bool reads_only_from(const Node& node, const NodeSet& producers) {
  return std::ranges::all_of(node.inputs(), [&](const Value* value) {
    return value == nullptr || value->constant || producers.contains(value->producer());
  });
}

bool has_few_elements(const Value* value) {
  if (value == nullptr || !value->type.shape) {
    return value == nullptr;
  }
  const Dim count = product(*value->type.shape);
  return count.is_known() && count.value() <= static_cast<int64_t>(Fact::kMostContents);
}

}  // namespace

bool takes_sizes_from(const Node& node, const NodeSet& producers) {
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    if (node.spec->sizes_from.has(index) && node.input(index) != nullptr &&
        producers.contains(node.input(index)->producer())) {
      return true;
    }
  }
  return false;
}

NodeSet nodes_free_of_data(const Graph& graph) {
  NodeSet free;
  for (const Node& node : graph.nodes()) {
    check_cancelled();
    if (is_plannable(node) && !node.spec->is(kRandom) && !node.is_offloaded() &&
        (node.spec->is(kReadsOnlyShapes) || reads_only_from(node, free))) {
      free.insert(&node);
    }
  }
  return free;
}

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
  const auto is_computed = [](const Value* value) { return value != nullptr && !value->constant; };
  for (const Node& node : graph.nodes()) {
    if (free.contains(&node) && std::ranges::any_of(node.inputs(), is_computed) &&
        reads_only_from(node, needed) && std::ranges::all_of(node.outputs(), has_few_elements)) {
      needed.insert(&node);
    }
  }
  return needed;
}

}  // namespace ferrule
