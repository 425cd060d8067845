#include "optimize/prune.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/cancellation.h"
#include "base/format.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

constexpr size_t kLargestMergedConstant = 256;

/// Text that is the same for two values only if they are equal, or empty if there is none.
std::string key_of(const Value& value) {
  const Tensor& data = value.constant;
  if (data && data.bytes() <= kLargestMergedConstant && data.element() != ElementType::kString) {
    return text("{}{}=", data.element(), data.shape()).append(data.raw<char>(), data.bytes());
  }
  if (!value.contents || !value.type.shape || !to_shape(*value.type.shape)) {
    return {};
  }
  std::string key = text("{}{}", value.type.element, *value.type.shape);
  for (const Dim& element : *value.contents) {
    key += ";" + element.key();
  }
  return key;
}

std::string key_of(const Node& node) {
  std::string key = text("{} {}", node.zone, node.op);
  for (const Value* input : node.inputs()) {
    key += input != nullptr ? text(" {}", input->id()) : " -";
  }
  for (const Value* output : node.outputs()) {
    key += output != nullptr ? "+" : "-";
  }
  return key;
}

class Merger {
 public:
  explicit Merger(Graph& graph) : graph_(graph) {}

  bool run() {
    for (size_t id = 0; id < graph_.value_count(); ++id) {
      if (Value* value = graph_.value(id); value->constant) {
        merge_value(value);
      }
    }
    for (Node& node : graph_.nodes()) {
      check_cancelled();
      if (!node.bodies.empty() || node.spec->is(kRandom) || node.zone == Node::kFrozen ||
          merge_node(node)) {
        continue;
      }
      for (Value* output : node.outputs()) {
        merge_value(output);
      }
    }
    return changed_;
  }

 private:
  void merge_value(Value* value) {
    std::string key = value != nullptr && value->is_used() ? key_of(*value) : "";
    if (!key.empty()) {
      Value* first = values_.try_emplace(std::move(key), value).first->second;
      changed_ |= first != value;
      graph_.replace(value, first);
    }
  }

  bool merge_node(const Node& node) {
    std::vector<const Node*>& candidates = nodes_[key_of(node)];
    const auto twin = std::ranges::find_if(
        candidates, [&](const Node* earlier) { return earlier->attributes == node.attributes; });
    if (twin == candidates.end()) {
      candidates.push_back(&node);
      return false;
    }
    for (size_t index = 0; index < node.outputs().size(); ++index) {
      graph_.replace(node.output(index), (*twin)->output(index));
    }
    changed_ = true;
    return true;
  }

  Graph& graph_;
  std::unordered_map<std::string, Value*> values_;
  std::unordered_map<std::string, std::vector<const Node*>> nodes_;
  bool changed_ = false;
};

bool remove_unused_captures(Graph& graph, Node& node) {
  const size_t before = node.captures;
  for (size_t from_end = node.captures; from_end > 0; --from_end) {
    const auto place_in = [&](const Body& body) { return body.graph->inputs().size() - from_end; };
    const auto reads = [&](const Body& body) {
      return body.graph->inputs()[place_in(body)]->is_used();
    };
    if (std::ranges::none_of(node.bodies, reads)) {
      for (const Body& body : node.bodies) {
        body.graph->remove_input(place_in(body));
      }
      graph.remove_input(node, node.inputs().size() - from_end);
      --node.captures;
    }
  }
  return node.captures != before;
}

}  // namespace

bool merge_duplicates(Graph& graph) {
  return Merger(graph).run();
}

bool remove_unused(Graph& graph) {
  bool changed = false;
  for (auto after = graph.nodes().end(); after != graph.nodes().begin();) {
    Node& node = *std::prev(after);
    if (node.is_used()) {
      changed |= remove_unused_captures(graph, node);
      --after;
    } else {
      graph.erase(node);
      changed = true;
    }
  }
  return changed;
}

}  // namespace ferrule
