#include "diagnose/describe.h"

#include <map>

#include "diagnose/json.h"
#include "ops/prepare.h"
#include "ops/registry.h"
#include "runtime/ports.h"
#include "runtime/reading.h"

namespace ferrule {
namespace {

template <typename T>
Json object_of(const std::vector<std::pair<std::string, T>>& entries) {
  Json object = Json::object();
  for (const auto& [key, value] : entries) {
    object[key] = value;
  }
  return object;
}

Json to_json(const Metadata& metadata) {
  return {{"ir_version", metadata.ir_version},
          {"opsets", object_of(metadata.opsets)},
          {"producer_name", metadata.producer_name},
          {"producer_version", metadata.producer_version},
          {"graph_name", metadata.graph_name},
          {"graph_description", metadata.graph_description},
          {"domain", metadata.domain},
          {"description", metadata.description},
          {"model_version", metadata.model_version ? Json(*metadata.model_version) : Json()},
          {"metadata", object_of(metadata.properties)}};
}

Json shape_json(const Port& port) {
  if (!port.dimensions) {
    return nullptr;
  }
  Json shape = Json::array();
  for (const auto& [size, name, denotation] : *port.dimensions) {
    shape.push_back(size >= 0 ? Json(size) : name.empty() ? Json() : Json(name));
  }
  return shape;
}

/// Those that a caller must give or may get: inputs that have a default count as weights.
Json ports_json(const std::vector<Port>& ports) {
  Json list = Json::array();
  for (const Port& port : ports) {
    if (!port.default_value) {
      list.push_back({{"name", port.name},
                      {"type", port.spelling},
                      {"element_type", to_string(port.type.element)},
                      {"shape", shape_json(port)}});
    }
  }
  return list;
}

struct Census {
  int64_t nodes = 0;
  int64_t parameters = 0;
  int64_t weight_bytes = 0;
  std::map<std::string, int64_t> operators;

  void add(const Tensor& weight) {
    parameters += weight.size();
    weight_bytes += static_cast<int64_t>(weight.bytes());
  }

  void add(const Graph& graph) {
    for (size_t id = 0; id < graph.value_count(); ++id) {
      add(graph.value(id)->constant);
    }
    for (const Node& node : graph.nodes()) {
      ++nodes;
      ++operators[node.op];
      for (const Body& body : node.bodies) {
        add(*body.graph);
      }
    }
  }
};

}  // namespace

std::string describe_metadata(const Metadata& metadata) {
  return json_text(to_json(metadata));
}

std::string inspect_model(const Source& source) {
  Team team;
  Problems problems;
  Model model = read_slice(source, team, problems);
  Census census;
  census.add(model.graph);
  for (const Port& input : model.inputs) {
    census.add(input.default_value);
  }
  prepare_graph(model.graph, problems);
  if (problems.all().empty()) {
    complete_outputs(model);
  }
  Json report = to_json(model.metadata);
  report["inputs"] = ports_json(model.inputs);
  report["outputs"] = ports_json(model.outputs);
  report["nodes"] = census.nodes;
  report["parameters"] = census.parameters;
  report["weight_bytes"] = census.weight_bytes;
  report["operators"] = census.operators;
  report["problems"] = Json::array();
  for (const Error& problem : problems.all()) {
    report["problems"].push_back(problem.what());
  }
  return json_text(report);
}

std::string describe_operators() {
  Json list = Json::array();
  for (const OperatorSpec* spec : all_operators()) {
    const size_t dot = spec->name.rfind('.');
    const bool has_domain = dot != std::string_view::npos;
    Json types = Json::array();
    for (int number = 1; number < kElementTypeCount; ++number) {
      if (const auto type = static_cast<ElementType>(number); spec->elements.has(type)) {
        types.push_back(to_string(type));
      }
    }
    list.push_back({{"domain", has_domain ? spec->name.substr(0, dot) : "ai.onnx"},
                    {"name", has_domain ? spec->name.substr(dot + 1) : spec->name},
                    {"has_kernel", spec->create != nullptr},
                    {"element_types", types}});
  }
  return json_text(list);
}

}  // namespace ferrule
