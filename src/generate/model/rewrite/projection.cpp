#include "generate/model/rewrite/projection.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "ops/elementwise/convert.h"
#include "optimize/optimize.h"

namespace ferrule {

void keep_source_projection(Model& model, const DecoderSignature& signature, Team& team) {
  using Role = DecoderSignature::Role;
  if (!signature.has(Role::kSource)) {
    refuse("it takes no encoder_hidden_states, and its encoder makes no keys and values");
  }
  Graph& graph = model.graph;
  const Values outputs = graph.outputs();
  graph.remove_outputs();
  std::vector<Port> kept;
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (is_source_cache(model.outputs[index].name)) {
      graph.add_output(outputs[index]);
      kept.push_back(model.outputs[index]);
    }
  }
  model.outputs = std::move(kept);

  // The other inputs become those of a first run with one token, of which only the shapes count.
  const auto first_value = [&](size_t index) {
    const Port& port = model.inputs[index];
    const auto past = std::ranges::find(signature.caches, index, &DecoderSignature::Cache::input);
    const auto source =
        std::ranges::find(signature.source_caches, index, &DecoderSignature::SourceCache::input);
    if (past != signature.caches.end() || source != signature.source_caches.end()) {
      return Tensor(port.type.element,
                    past != signature.caches.end() ? past->empty : source->empty);
    }
    return describe_chunk(signature.roles[index], port, 1, 0, 1);
  };
  for (size_t index = model.inputs.size(); index-- > 0;) {
    if (signature.roles[index] != Role::kSource) {
      graph.replace(graph.inputs()[index], graph.add_constant(first_value(index)));
      graph.remove_input(index);
      model.inputs.erase(model.inputs.begin() + index);
    }
  }
  Optimizer(graph, Optimization::kBasic, {}, team).clean_up(graph);
}

}  // namespace ferrule
