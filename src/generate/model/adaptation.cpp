#include "generate/model/adaptation.h"

#include "generate/model/rewrite/in_place.h"
#include "ops/prepare.h"
#include "optimize/quantize_weights.h"

namespace ferrule {
namespace {

/// The property in which a model that was to be rewritten says why it was not.
constexpr std::string_view kWhyPlain = "ferrule.why_not_in_place";

/// Whether another form of the graph might fare better.
bool is_about_the_graph(const Error& error) {
  return error.code() != ErrorCode::kCancelled && error.code() != ErrorCode::kOutOfMemory &&
         error.code() != ErrorCode::kDeviceLost;
}

void make_logits_float32(Graph& graph, size_t logits) {
  Values outputs = graph.outputs();
  const Node* producer = outputs[logits]->producer();
  if (outputs[logits]->type.element == ElementType::kFloat32 || producer == nullptr) {
    return;
  }
  Node& cast = graph.add_node("Cast", {outputs[logits]}, 1);
  cast.attributes.set("to", static_cast<int64_t>(ElementType::kFloat32));
  cast.origins = {producer->origins.front()};
  outputs[logits] = prepare_node(graph, cast)[0];
  graph.remove_outputs();
  for (Value* output : outputs) {
    graph.add_output(output);
  }
}

}  // namespace

void Adaptation::operator()(Model& model, Team& team) const {
  const DecoderSignature signature(model, config);
  if (signature.caches.empty() && !has_prompt_graph) {
    refuse("it takes no past. Export it for the task {}-with-past",
           config.settings.speech        ? "automatic-speech-recognition"
           : config.settings.has_encoder ? "text2text-generation"
                                         : "text-generation");
  }
  // Ahead of the rewrite, which would make float copies of tied and of float16 weights.
  if (weight_bits != 0 && !quantize_weights(model.graph, weight_bits, team)) {
    logger->log(LogLevel::kWarning,
                "weights=int{} changes nothing: the model has no float weights to quantise",
                weight_bits);
  }
  model.metadata.properties.clear();
  try {
    if (in_place) {
      rewrite_in_place(model, signature, config.settings,
                       has_prompt_graph || signature.has(DecoderSignature::Role::kUseCache), team);
      return;
    }
  } catch (const Error& error) {
    if (!is_about_the_graph(error)) {
      throw;
    }
    model.metadata.properties.emplace_back(kWhyPlain, error.what());
  }
  make_logits_float32(model.graph, signature.logits);
}

std::optional<std::string> why_left_plain(const Model& model) {
  for (const auto& [key, value] : model.metadata.properties) {
    if (key == kWhyPlain) {
      return value;
    }
  }
  return std::nullopt;
}

}  // namespace ferrule
