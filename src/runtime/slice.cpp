#include "runtime/slice.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "graph/copy.h"
#include "onnx/ports.h"
#include "ops/prepare.h"
#include "optimize/prune.h"
#include "runtime/ports.h"

namespace ferrule {
namespace {

Values find_tensors(const Graph& graph, std::span<const std::string> names, const char* role) {
  std::unordered_map<std::string_view, Value*> by_name;
  for (size_t id = 0; id < graph.value_count(); ++id) {
    Value* value = graph.value(id);
    if (value->producer() != nullptr || value->constant) {
      by_name[value->name] = value;
    }
  }
  for (Value* input : graph.inputs()) {
    by_name[input->name] = input;
  }
  Values values;
  for (const std::string& name : names) {
    require(!name.empty() && by_name.contains(name), "the model has no tensor \"{}\" to be an {}",
            name, role);
    require(std::ranges::count(values, by_name[name]) == 0, "{} \"{}\" is named twice", role, name);
    values.push_back(by_name[name]);
  }
  return values;
}

void set_outputs(Model& model, std::span<const std::string> names) {
  const Values values = find_tensors(model.graph, names, "output");
  const std::vector<Port> declared = std::exchange(model.outputs, {});
  model.graph.remove_outputs();
  for (size_t index = 0; index < names.size(); ++index) {
    const auto port = std::ranges::find(declared, names[index], &Port::name);
    model.outputs.push_back(port != declared.end() ? *port : Port{names[index]});
    model.graph.add_output(values[index]);
  }
}

/// The tensors as inputs: see `slice_model`.
std::vector<Port> describe_as_inputs(const Model& model, std::span<const Port> annotations,
                                     std::span<const std::string> names) {
  Model upstream{clone(model.graph), model.inputs};
  set_outputs(upstream, names);
  remove_unused(upstream.graph);
  Problems problems;
  prepare_graph(upstream.graph, problems);
  complete_outputs(upstream);
  for (Port& port : upstream.outputs) {
    const auto own = std::ranges::find(model.inputs, port.name, &Port::name);
    const auto annotated = std::ranges::find(annotations, port.name, &Port::name);
    if (own != model.inputs.end()) {
      port = *own;
    } else if (!port.dimensions && annotated != annotations.end()) {
      port = *annotated;
    } else if (port.type.element == ElementType::kUndefined) {
      fail(
          ErrorCode::kInvalidGraph,
          "\"{}\" cannot be an input: the file does not give its type, and it cannot be inferred{}",
          port.name, problems.all().empty() ? "" : text(": {}", problems.all()[0].what()));
    }
  }
  return std::move(upstream.outputs);
}

}  // namespace

void slice_model(Model& model, std::span<const Port> annotations,
                 std::span<const std::string> inputs, std::span<const std::string> outputs) {
  Graph& graph = model.graph;
  const Values cuts = find_tensors(graph, inputs, "input");
  std::vector<Port> ports =
      inputs.empty() ? std::vector<Port>() : describe_as_inputs(model, annotations, inputs);
  if (!outputs.empty()) {
    set_outputs(model, outputs);
  }
  const size_t old_count = inputs.empty() ? 0 : model.inputs.size();
  for (size_t index = 0; index < cuts.size(); ++index) {
    const Port& port = model.inputs.emplace_back(std::move(ports[index]));
    graph.replace(cuts[index], graph.add_input(port.name, onnx::declared_type(port)));
  }
  remove_unused(graph);
  for (size_t index = old_count; index-- > 0;) {
    if (!graph.inputs()[index]->is_used()) {
      graph.remove_input(index);
      model.inputs.erase(model.inputs.begin() + index);
    } else {
      require(static_cast<bool>(model.inputs[index].default_value),
              "the slice also needs the model's input \"{}\": name it among its inputs",
              model.inputs[index].name);
    }
  }
}

}  // namespace ferrule
