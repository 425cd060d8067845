#include "onnx/node_order.h"

#include <unordered_map>

#include "base/cancellation.h"

namespace ferrule::onnx {
namespace {

constexpr size_t kNoNode = SIZE_MAX;

/// Knows which node makes each name, and notes the names that nothing in the graph defines.
class Producers {
 public:
  Producers(const std::vector<NodeProto>& nodes, const Names& given) {
    for (const std::string_view name : given) {
      producers_.emplace(name, kNoNode);
    }
    producers_.emplace("", kNoNode);
    for (size_t index = 0; index < nodes.size(); ++index) {
      for (const std::string_view name : nodes[index].outputs) {
        producers_.emplace(name, index);
      }
    }
  }

  /// Appends the nodes that make any of the names.
  void look_up(const Names& names, std::vector<size_t>& nodes) {
    for (const std::string_view name : names) {
      const auto [entry, is_new] = producers_.try_emplace(name, kNoNode);
      if (is_new) {
        undefined_.push_back(name);
      } else if (entry->second != kNoNode) {
        nodes.push_back(entry->second);
      }
    }
  }

  std::vector<size_t> needed_by(const NodeProto& node) {
    std::vector<size_t> nodes;
    look_up(node.inputs, nodes);
    for (const AttributeProto& attribute : node.attributes) {
      if (attribute.graph) {
        look_up(attribute.graph->outer_names, nodes);
      }
    }
    return nodes;
  }

  const Names& undefined() const { return undefined_; }

 private:
  std::unordered_map<std::string_view, size_t> producers_;
  Names undefined_;
};

}  // namespace

Names sort_nodes(std::vector<NodeProto>& nodes, const Names& given, const Names& outputs,
                 const Place& place) {
  enum class State : uint8_t { kUnseen, kOnPath, kPlaced };
  struct Visit {
    size_t node;
    std::vector<size_t> needs;
  };

  Producers producers(nodes, given);
  std::vector<State> states(nodes.size(), State::kUnseen);
  std::vector<Visit> path;
  const auto visit = [&](size_t node) {
    if (states[node] == State::kOnPath) {
      place.report(text("{} is in a cycle: it depends on its own output", nodes[node]));
    } else if (states[node] == State::kUnseen) {
      states[node] = State::kOnPath;
      path.push_back({node, producers.needed_by(nodes[node])});
    }
  };

  std::vector<NodeProto> sorted;
  sorted.reserve(nodes.size());
  for (size_t root = 0; root < nodes.size(); ++root) {
    check_cancelled();
    visit(root);
    while (!path.empty()) {
      if (Visit& last = path.back(); last.needs.empty()) {
        states[last.node] = State::kPlaced;
        sorted.push_back(std::move(nodes[last.node]));
        path.pop_back();
      } else {
        const size_t needed = last.needs.back();
        last.needs.pop_back();
        visit(needed);
      }
    }
  }
  nodes = std::move(sorted);

  std::vector<size_t> final_nodes;
  producers.look_up(outputs, final_nodes);
  return producers.undefined();
}

}  // namespace ferrule::onnx
