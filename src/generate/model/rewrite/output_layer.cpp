#include "generate/model/rewrite/output_layer.h"

#include <algorithm>
#include <optional>

#include "ops/builder.h"
#include "ops/operator.h"
#include "optimize/match.h"

namespace ferrule {
namespace {

bool is_product(const Node& node) {
  return node.op == "MatMul" || node.op == "MatMulInteger" ||
         node.op == "com.microsoft.MatMulNBits" || node.op == "com.microsoft.MatMulBnb4";
}

/// The input that has the tokens, if the node treats each token alone and all of them alike.
std::optional<size_t> token_input(const Node& node) {
  if (!is_product(node) && !node.spec->is(kElementwise)) {
    return std::nullopt;
  }
  std::optional<size_t> found;
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    const Value* input = node.input(index);
    const size_t rank = input != nullptr ? rank_of(input).value_or(kMostDimensions) : 0;
    if (is_product(node) && index > 0 && input != nullptr && input->constant &&
        (node.op.starts_with("com.") || rank == 2)) {
      continue;
    }
    if (rank == 3 && !found && !input->constant) {
      found = index;
    } else if (rank > 1) {
      return std::nullopt;
    }
  }
  return found;
}

}  // namespace

void keep_last_logits(Graph& graph, Value* logits, Value* last) {
  Node* reader = logits->producer();
  std::optional<size_t> input = reader != nullptr ? token_input(*reader) : std::nullopt;
  if (!input) {
    refuse("its logits come from no output layer that Ferrule knows");
  }
  // Back over a bias, a scale or a cap, to the product.
  while (!is_product(*reader)) {
    const Value* tokens = reader->input(*input);
    Node* earlier = tokens->sole_reader() != nullptr ? tokens->producer() : nullptr;
    if (earlier == nullptr || !token_input(*earlier)) {
      break;
    }
    reader = earlier;
    input = token_input(*earlier);
  }
  Builder builder(graph, *reader);
  Value* flat = builder.add("Flatten", {reader->input(*input)}, {{"axis", int64_t{2}}});
  graph.set_input(*reader, *input, builder.add("Gather", {flat, last}));
}

}  // namespace ferrule
