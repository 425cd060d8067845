#include "generate/model/rewrite/probe.h"

#include <algorithm>

#include "ops/evaluate.h"

namespace ferrule {
namespace {

/// Some exporters make a mask of the whole context squared.
constexpr int64_t kMostProbedElements = int64_t{1} << 25;

}  // namespace

Probe::Probe(const Graph& graph, std::span<const Fact> inputs, Team& team)
    : facts_(graph.value_count()), varies_(graph.value_count()) {
  for (size_t id = 0; id < facts_.size(); ++id) {
    if (graph.value(id)->constant) {
      facts_[id] = *graph.value(id);
    }
  }
  for (size_t index = 0; index < inputs.size(); ++index) {
    facts_[graph.inputs()[index]->id()] = inputs[index];
    varies_[graph.inputs()[index]->id()] = true;
  }
  for (const Node& node : graph.nodes()) {
    try {
      visit(node, team);
    } catch (const Error& error) {
      throw error.within(to_string(node));
    }
  }
}

Shape Probe::shape(const Value* value) const {
  return concrete_shape(facts_[value->id()]);
}

void Probe::visit(const Node& node, Team& team) {
  if (!is_plannable(node) || !node.bodies.empty() || node.spec->is(kRandom)) {
    refuse("what it does cannot be told before a run");
  }
  const auto facts_of = [&](const Values& values) {
    std::vector<Fact*> facts;
    for (const Value* value : values) {
      facts.push_back(value != nullptr ? &facts_[value->id()] : nullptr);
    }
    return facts;
  };
  const std::vector<Fact*> inputs = facts_of(node.inputs());
  const std::vector<Fact*> outputs = facts_of(node.outputs());
  infer_outputs(node, inputs, outputs);

  // Arithmetic on weights alone is left undone: it may be large.
  const bool varies = std::ranges::any_of(
      node.inputs(), [&](const Value* input) { return input != nullptr && varies_[input->id()]; });
  const auto is_known = [](const Fact* fact) { return fact == nullptr || fact->constant; };
  const bool computes =
      node.spec->is(kReadsOnlyShapes) || (varies && std::ranges::all_of(inputs, is_known));
  for (const Value* output : node.outputs()) {
    if (output != nullptr) {
      varies_[output->id()] = varies;
      if (element_count(shape(output)) > kMostProbedElements && computes) {
        refuse("its result of shape {} is too large to examine", shape(output));
      }
    }
  }
  if (computes) {
    compute_constants(node, inputs, outputs, team);
  }
}

}  // namespace ferrule
