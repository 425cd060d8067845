#include "runtime/reading.h"

#include "ops/prepare.h"
#include "ops/registry.h"
#include "runtime/slice.h"

namespace ferrule {
namespace {

/// Gives each random node that has no seed its own, so that two of them do not give equal numbers.
void seed_random_nodes(Graph& graph, int64_t& seed) {
  constexpr int64_t kExactInFloat = 1 << 24;
  for (Node& node : graph.nodes()) {
    for (const Body& body : node.bodies) {
      seed_random_nodes(*body.graph, seed);
    }
    const OperatorSpec* spec = find_operator(node.op);
    if (spec != nullptr && spec->is(kRandom) && !node.attributes.has("seed")) {
      seed = seed % kExactInFloat + 1;
      node.attributes.set("seed", node.op == "Dropout" ? Attribute::Data(seed)
                                                       : Attribute::Data(static_cast<float>(seed)));
    }
  }
}

}  // namespace

Model read_slice(const Source& source, Team& team, Problems& problems) {
  std::vector<Port> annotations;
  Model model = read_model(source, team, problems, is_operator, &annotations);
  if (problems.all().empty() && !(source.inputs.empty() && source.outputs.empty())) {
    slice_model(model, annotations, source.inputs, source.outputs);
  }
  return model;
}

Model read_and_prepare(const Source& source, const SessionOptions& options, Team& team,
                       FunctionRef<void(Model&)> as_read) {
  Problems problems;
  Model model = read_slice(source, team, problems);
  if (problems.all().empty()) {
    as_read(model);
  }
  fix_dimensions(model, options.fixed_dimensions);
  if (std::optional<int64_t> seed = options.seed) {
    seed_random_nodes(model.graph, *seed);
  }
  prepare_graph(model.graph, problems);
  problems.throw_if_any();
  if (options.adapt) {
    options.adapt(model, team);
  }
  return model;
}

void warn_of_newer_opset(const Metadata& metadata, const Logger& logger) {
  constexpr int64_t kNewestKnown = 29;
  for (const auto& [domain, version] : metadata.opsets) {
    if (domain == "ai.onnx" && version > kNewestKnown) {
      logger.log(LogLevel::kWarning,
                 "the model is in opset {}, so its operators are taken to mean what they do in {}, "
                 "the newest that Ferrule knows",
                 version, kNewestKnown);
    }
  }
}

}  // namespace ferrule
