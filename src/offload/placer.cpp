#include "offload/placer.h"

#include <algorithm>
#include <utility>

#include "graph/copy.h"
#include "offload/schedule.h"
#include "offload/shape_arithmetic.h"
#include "ops/evaluate.h"

namespace ferrule {
namespace {

template <typename Marks>
bool is_marked(const Node& node, const Marks& marks) {
  return std::ranges::any_of(node.origins, [&](const Origin& origin) {
    return marks[origin.index] != typename Marks::value_type();
  });
}

/// Gives a reason to those of the node's origins that have none.
void note_reason(Reasons& reasons, const Node& node, const std::string& reason) {
  for (const Origin& origin : node.origins) {
    if (reasons[origin.index].empty()) {
      reasons[origin.index] = reason;
    }
  }
}

void set_zones(Graph& root, FunctionRef<uint32_t(const Node&)> zone_of) {
  for_each_graph(root, [&](Graph& graph) {
    for (Node& node : graph.nodes()) {
      node.zone = zone_of(node);
    }
  });
}

/// Bodies take captured constants as their own, so that they can pack them and let them go.
void share_captured_constants(Graph& root) {
  for_each_graph(root, [](Graph& graph) {
    for (const Node& node : graph.nodes()) {
      for (size_t from_end = 1; from_end <= node.captures; ++from_end) {
        for (const Body& body : node.bodies) {
          body.graph->inputs().end()[-from_end]->constant =
              node.inputs().end()[-from_end]->constant;
        }
      }
    }
  });
}

bool lists(const Provider& provider, const Node& node) {
  return std::ranges::count(provider.fusions(), node.op) > 0;
}

/// Why the node cannot be offered to the provider at all, or nothing.
const char* obstacle(const Node& node, const Provider& provider) {
  if (!is_plannable(node)) {
    return node.spec->is(kDynamic) && !node.spec->is(kTakesAnyKind)
               ? "the size of its result depends on data, so the host runs it"
               : "only the host handles strings, sequences and optionals";
  }
  if (node.op.starts_with("ferrule.") && !lists(provider, node)) {
    return "it becomes an operator of Ferrule's own, which the provider has not asked for";
  }
  return nullptr;
}

/// The results of these nodes that anything else needs.
std::vector<const Value*> results_of(std::span<const Node* const> nodes) {
  const NodeSet members(nodes.begin(), nodes.end());
  const auto is_member = [&](const Node* reader) { return members.contains(reader); };
  std::vector<const Value*> results;
  for (const Node* node : nodes) {
    for (const Value* output : node->outputs()) {
      if (output != nullptr && (output->is_graph_output() || output->readers().empty() ||
                                !std::ranges::all_of(output->readers(), is_member))) {
        results.push_back(output);
      }
    }
  }
  return results;
}

}  // namespace

struct Placer::Attempt {
  Placement placement;
  Optimizer optimizer;
};

Placer::Placer(Graph graph, std::span<Offload> offloads, const Provider& host, Optimizer optimizer,
               Team& team, const Logger& logger)
    : clean_(std::move(graph)),
      offloads_(offloads),
      host_(host),
      optimizer_(std::move(optimizer)),
      team_(team),
      logger_(logger) {
  // Nodes are in one zone if the same providers are blocked from them.
  set_zones(clean_, [&](const Node& node) {
    uint32_t zone = 0;
    for (const Offload& offload : offloads) {
      zone = 2 * zone + (is_marked(node, offload.blocked) ? 1 : 0);
    }
    return zone;
  });
  optimizer_.clean_up(clean_);
}

Placement Placer::place() {
  while (true) {
    Attempt attempt{{offloads_.empty() ? std::move(clean_) : clone(clean_)}, optimizer_};
    Graph& graph = attempt.placement.graph;
    bool stands = true;
    for (size_t provider = 0; provider < offloads_.size() && stands; ++provider) {
      stands = offer(attempt, provider);
    }
    if (!stands) {
      continue;
    }
    set_zones(graph, [](const Node& node) { return node.is_offloaded() ? Node::kFrozen : 0; });
    attempt.optimizer.finish_for_host(graph, host_.fusions());
    share_captured_constants(graph);
    if (!bar_small_partitions(graph)) {
      attempt.placement.rewrites = attempt.optimizer.journal().entries();
      return std::move(attempt.placement);
    }
  }
}

/// Gives one provider its turn. False if something must be taken back.
bool Placer::offer(Attempt& attempt, size_t provider) {
  Offload& offload = offloads_[provider];
  Graph& root = attempt.placement.graph;
  Reasons& reasons = attempt.placement.reasons.emplace_back(offload.barred);
  if (offload.provider == nullptr) {
    std::ranges::fill(reasons, offload.problem);
    return true;
  }
  set_zones(root, [&](const Node& node) {
    const bool is_frozen =
        node.is_offloaded() || is_marked(node, offload.barred) || is_marked(node, offload.unfused);
    return is_frozen ? Node::kFrozen : 0;
  });
  attempt.optimizer.fuse(root, offload.provider->fusions());
  share_captured_constants(root);
  bool stands = true;
  try {
    for_each_graph(root, [&](Graph& graph) { stands &= claim(graph, reasons, provider); });
  } catch (const Error& error) {
    if (offload.options.strict || !is_reason_to_fall_back(error)) {
      throw;
    }
    logger_.log(LogLevel::kWarning, "{}. Its nodes fall back", error.what());
    offload.problem = error.what();
    offload.provider = nullptr;
    return false;
  }
  return stands;
}

/// False if a fused node was declined, whose parts are to be offered instead.
bool Placer::claim(Graph& graph, Reasons& reasons, size_t provider) {
  Offload& offload = offloads_[provider];
  const NodeSet at_bind = shape_arithmetic(graph);
  std::vector<Node*> offered;
  for (Node& node : graph.nodes()) {
    if (node.is_offloaded() || !node.bodies.empty() || at_bind.contains(&node) ||
        is_marked(node, offload.barred)) {
      continue;
    }
    if (const char* reason = obstacle(node, *offload.provider)) {
      note_reason(reasons, node, reason);
    } else {
      offered.push_back(&node);
    }
  }
  if (offered.empty()) {
    return true;
  }
  const Refusals refusals =
      offload.provider->claim(excerpt(offered, results_of(offered)).graph, team_);
  bool stands = true;
  for (size_t index = 0; index < offered.size(); ++index) {
    const Node& node = *offered[index];
    if (!refusals[index]) {
      continue;
    }
    note_reason(reasons, node, *refusals[index]);
    if (lists(*offload.provider, node) && node.origins.size() > 1 && node.zone != Node::kFrozen) {
      stands = false;
      for (const Origin& origin : node.origins) {
        offload.unfused[origin.index] = true;
      }
    }
  }
  // A node of the file that was expanded into several is offloaded whole or not at all.
  for (Node* node : offered) {
    if (!is_marked(*node, reasons)) {
      node->provider = provider;
    }
  }
  return stands;
}

/// Returns whether there were any.
bool Placer::bar_small_partitions(Graph& root) {
  if (std::ranges::all_of(offloads_, [](const Offload& one) { return one.options.min_ops <= 1; })) {
    return false;
  }
  bool found = false;
  for_each_graph(root, [&](const Graph& graph) {
    for (StageNodes& stage : schedule(graph)) {
      std::erase_if(stage.nodes, [](const Node* node) { return !node->is_offloaded(); });
      const std::vector<size_t> members = file_indices(stage.nodes);
      if (!stage.is_offloaded() || members.size() >= offloads_[stage.provider].options.min_ops) {
        continue;
      }
      Offload& offload = offloads_[stage.provider];
      for (const size_t member : members) {
        offload.barred[member] = text("its partition has {} of the {} nodes that min_ops asks for",
                                      members.size(), offload.options.min_ops);
      }
      found = true;
    }
  });
  return found;
}

}  // namespace ferrule
