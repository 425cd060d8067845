#include "optimize/inline_branch.h"

#include <algorithm>
#include <utility>

#include "ops/builder.h"
#include "ops/prepare.h"

namespace ferrule {

bool inline_known_branch(Graph& graph, Node& node) {
  if (node.op != "If" || !node.input(0)->constant || node.input(0)->constant.size() != 1) {
    return false;
  }
  const char* taken = node.input(0)->constant.integer() != 0 ? "then_branch" : "else_branch";
  Graph& branch = *std::ranges::find(node.bodies, taken, &Body::name)->graph;
  for (size_t index = 0; index < node.outputs().size(); ++index) {
    // One branch may give a plain value where the other, and so the node, gives an optional.
    if (node.output(index) && node.output(index)->type.is_optional) {
      return false;
    }
  }

  Values outer(branch.value_count());
  for (size_t index = 0; index < node.captures; ++index) {
    outer[branch.inputs()[index]->id()] = node.input(node.inputs().size() - node.captures + index);
  }
  const auto translate = [&](Values values) {
    for (Value*& value : values) {
      if (value != nullptr && outer[value->id()] == nullptr) {
        outer[value->id()] = graph.add_constant(value->constant, value->name);
      }
      value = value != nullptr ? outer[value->id()] : nullptr;
    }
    return values;
  };

  Builder builder(graph, node);
  for (Node& inner : branch.nodes()) {
    Node& copy = builder.copy(inner, translate(inner.inputs()));
    copy.origins = node.origins;
    copy.bodies = std::move(inner.bodies);
    infer_again(copy);
    for (size_t index = 0; index < copy.outputs().size(); ++index) {
      if (inner.output(index) != nullptr) {
        outer[inner.output(index)->id()] = copy.output(index);
      }
    }
  }
  builder.commit(translate(branch.outputs()));
  return true;
}

}  // namespace ferrule
