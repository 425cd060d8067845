#include "optimize/inline_branch.h"

#include <algorithm>

#include "ops/builder.h"
#include "ops/control/bodies.h"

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

  Builder builder(graph, node);
  const Values captures(node.inputs().end() - node.captures, node.inputs().end());
  builder.commit(splice_body(builder, branch, captures));
  return true;
}

}  // namespace ferrule
