#include "optimize/rewrite.h"

#include <algorithm>

#include "ops/prepare.h"
#include "optimize/inline_branch.h"
#include "optimize/prune.h"

namespace ferrule {
namespace {

/// Real models settle in three or four. Stopping early costs only speed.
constexpr int kMostPasses = 10;

class Rewriter {
 public:
  Rewriter(Rules rules, Folder& folder, Journal& journal)
      : rules_(rules), folder_(folder), journal_(journal) {}

  bool pass(Graph& graph) {
    const bool has_zones = std::ranges::any_of(graph.nodes(), &Node::zone);
    bool changed = false;
    // Whatever happens to a node affects only it and the nodes before it.
    for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
      Node& node = *next++;
      folder_.team().check_cancelled();
      infer_again(node);
      if (node.zone != Node::kFrozen && replace(graph, node, has_zones)) {
        changed = true;
        continue;
      }
      for (const Body& body : node.bodies) {
        changed |= pass(*body.graph);
      }
    }
    changed |= journal_.attempt(kMergeDuplicates, nullptr, [&] { return merge_duplicates(graph); });
    changed |= remove_unused(graph);
    return changed;
  }

 private:
  bool replace(Graph& graph, Node& node, bool has_zones) {
    if (journal_.attempt(kInlineBranch, &node, [&] { return inline_known_branch(graph, node); }) ||
        journal_.attempt(kFoldConstants, &node, [&] { return folder_.fold(graph, node); })) {
      return true;
    }
    if (node.outputs().size() != 1 || node.output(0) == nullptr) {
      return false;
    }
    return std::ranges::any_of(rules_, [&](const Rule& rule) {
      return rule.op == node.op && journal_.attempt(rule.name, &node, [&] {
        return apply(rule, graph, node, has_zones);
      });
    });
  }

  static bool apply(const Rule& rule, Graph& graph, Node& node, bool has_zones) {
    Builder builder(graph, node);
    try {
      Value* result = rule.apply(builder, node);
      if (result != nullptr && (!has_zones || builder.stays_in_zone(result))) {
        builder.commit_and_absorb(result);
        return true;
      }
    } catch (const Error&) {
      // The node is faulty, but may lie in a branch that is never taken. A run will report it.
    }
    builder.abandon();
    return false;
  }

  Rules rules_;
  Folder& folder_;
  Journal& journal_;
};

}  // namespace

void rewrite(Graph& graph, Rules rules, Folder& folder, Journal& journal) {
  Rewriter rewriter(rules, folder, journal);
  for (int count = 0; count < kMostPasses; ++count) {
    if (!rewriter.pass(graph)) {
      return;
    }
  }
}

}  // namespace ferrule
