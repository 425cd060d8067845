#include "optimize/rewrite.h"

#include "ops/prepare.h"
#include "optimize/inline_branch.h"
#include "optimize/prune.h"

namespace ferrule {
namespace {

/// Real models settle in three or four. Stopping early costs only speed.
constexpr int kMostPasses = 10;

bool apply_rules(Graph& graph, Node& node, Rules rules) {
  if (node.outputs().size() != 1 || node.output(0) == nullptr) {
    return false;
  }
  for (const Rule& rule : rules) {
    if (rule.op != node.op) {
      continue;
    }
    Builder builder(graph, node);
    try {
      if (Value* result = rule.apply(builder, node)) {
        builder.commit_and_absorb(result);
        return true;
      }
    } catch (const Error&) {
      // The node is faulty, but may lie in a branch that is never taken. A run will report it.
      builder.abandon();
      return false;
    }
  }
  return false;
}

bool pass(Graph& graph, Rules rules, Folder& folder) {
  bool changed = false;
  // Whatever happens to a node affects only it and the nodes before it.
  for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
    Node& node = *next++;
    infer_again(node);
    if (inline_known_branch(graph, node) || folder.fold(graph, node) ||
        apply_rules(graph, node, rules)) {
      changed = true;
      continue;
    }
    for (const Body& body : node.bodies) {
      changed |= pass(*body.graph, rules, folder);
    }
  }
  changed |= merge_duplicates(graph);
  changed |= remove_unused(graph);
  return changed;
}

}  // namespace

void rewrite(Graph& graph, Rules rules, Folder& folder) {
  for (int count = 0; count < kMostPasses; ++count) {
    if (!pass(graph, rules, folder)) {
      return;
    }
  }
}

}  // namespace ferrule
