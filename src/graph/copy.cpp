#include "graph/copy.h"

#include <memory>
#include <unordered_map>
#include <utility>

namespace ferrule {
namespace {

class Copier {
 public:
  explicit Copier(FunctionRef<Fact(const Value&)> fact_of) : fact_of_(fact_of) {}

  void add_input(const Value* input) { describe(result_.graph.add_input({}, {}), input); }

  void add_node(const Node& node) {
    Values inputs;
    for (const Value* input : node.inputs()) {
      inputs.push_back(input != nullptr ? copy_of(input) : nullptr);
    }
    Node& copy = result_.graph.add_copy(node, std::move(inputs));
    for (const Body& body : node.bodies) {
      copy.bodies.push_back({body.name, std::make_unique<Graph>(clone(*body.graph))});
    }
    for (size_t index = 0; index < node.outputs().size(); ++index) {
      if (node.output(index) != nullptr) {
        describe(copy.output(index), node.output(index));
      }
    }
  }

  Excerpt finish(std::span<const Value* const> outputs) {
    for (const Value* output : outputs) {
      result_.graph.add_output(copy_of(output));
    }
    result_.originals.resize(result_.graph.value_count());
    return std::move(result_);
  }

 private:
  Value* copy_of(const Value* value) {
    if (const auto found = copies_.find(value); found != copies_.end()) {
      return found->second;
    }
    Graph& graph = result_.graph;
    const Tensor data = fact_of_(*value).constant;
    return describe(data ? graph.add_constant(data) : graph.add_input({}, {}), value);
  }

  Value* describe(Value* copy, const Value* original) {
    static_cast<Fact&>(*copy) = fact_of_(*original);
    copy->name = original->name;
    result_.originals.resize(result_.graph.value_count());
    result_.originals[copy->id()] = original;
    return copies_[original] = copy;
  }

  FunctionRef<Fact(const Value&)> fact_of_;
  Excerpt result_;
  std::unordered_map<const Value*, Value*> copies_;
};

constexpr auto kOwnFact = [](const Value& value) -> Fact { return value; };

}  // namespace

Graph clone(const Graph& graph) {
  Copier copier(kOwnFact);
  for (const Value* input : graph.inputs()) {
    copier.add_input(input);
  }
  for (const Node& node : graph.nodes()) {
    copier.add_node(node);
  }
  return copier.finish(graph.outputs()).graph;
}

Excerpt excerpt(std::span<const Node* const> nodes, std::span<const Value* const> outputs,
                FunctionRef<Fact(const Value&)> fact_of) {
  Copier copier(fact_of);
  for (const Node* node : nodes) {
    copier.add_node(*node);
  }
  return copier.finish(outputs);
}

Excerpt excerpt(std::span<const Node* const> nodes, std::span<const Value* const> outputs) {
  return excerpt(nodes, outputs, kOwnFact);
}

void for_each_graph(Graph& graph, FunctionRef<void(Graph&)> visit) {
  visit(graph);
  for (Node& node : graph.nodes()) {
    for (const Body& body : node.bodies) {
      for_each_graph(*body.graph, visit);
    }
  }
}

}  // namespace ferrule
