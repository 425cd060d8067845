#include "onnx/amendments.h"

#include <algorithm>
#include <set>

#include "onnx/ports.h"

namespace ferrule::onnx {
namespace {

void for_each_field(Extent message, uint64_t tag, FunctionRef<void(Extent)> visit) {
  for (Fields fields(message); const auto field = fields.next();) {
    if (field->tag() == tag) {
      visit(field->bytes());
    }
  }
}

}  // namespace

void add_initializers(GraphProto& graph, const Source& source, const Place& place) {
  std::set<std::string_view> replaced;
  for (const Initializer& initializer : graph.initializers) {
    replaced.insert(initializer.name);
  }
  for (const auto& entry : source.initializers) {
    const std::string& name = entry.first;
    const Tensor& tensor = entry.second;
    if (replaced.contains(name)) {
      continue;
    }
    const auto input = std::ranges::find_if(
        graph.inputs, [&](const PortProto& declared) { return declared.port.name == name; });
    if (input != graph.inputs.end()) {
      const Type type = declared_type(input->port);
      if (!type.is_tensor() || type.element != tensor.element() ||
          (type.shape && !compatible(*type.shape, to_dims(tensor.shape())))) {
        place.report(text(
            "input \"{}\" is {}{}, but the initializer given for it is {} of shape {}", name,
            input->port.spelling, type.shape ? text(" of shape {}", *type.shape) : std::string(),
            tensor.element(), tensor.shape()));
      }
      graph.inputs.erase(input);
    } else if (std::ranges::count(graph.outer_names, name) == 0) {
      place.report(text("there is no initializer \"{}\" to replace, and no such input", name));
      continue;
    }
    graph.initializers.push_back({name, tensor});
  }
}

std::vector<Port> read_annotations(Extent model, const std::vector<std::string>& names) {
  constexpr uint64_t kGraphOfModel = 7;
  constexpr uint64_t kValueInfoOfGraph = 13;
  std::vector<Port> ports;
  const auto note = [&](Extent value_info) {
    Port port = parse_value_info(value_info).port;
    if (!port.spelling.empty() && std::ranges::count(names, port.name) > 0) {
      ports.push_back(std::move(port));
    }
  };
  if (!names.empty()) {
    for_each_field(model, kGraphOfModel,
                   [&](Extent graph) { for_each_field(graph, kValueInfoOfGraph, note); });
  }
  return ports;
}

}  // namespace ferrule::onnx
