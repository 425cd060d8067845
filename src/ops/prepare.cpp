#include "ops/prepare.h"

#include <algorithm>

#include "base/cancellation.h"
#include "ops/builder.h"
#include "ops/evaluate.h"
#include "ops/registry.h"

namespace ferrule {
namespace {

/// How a graph is being prepared.
struct Pass {
  /// Null when nodes are only inferred again.
  Problems* problems = nullptr;
  /// The nodes that enclose the graph, for messages. Empty for the main graph.
  std::string place;
  /// Whether shapes that do not fit are a problem now. In a body they are not: exporters write
  /// branches that only make sense for inputs that never reach them.
  bool sizes_must_fit = false;
};

void prepare_nodes(Graph& graph, const Pass& pass);

/// Prepares or infers the bodies of one node when its shape rule asks.
class Bodies final : public BodyInference {
 public:
  Bodies(Node& node, const Pass& pass) : node_(node), pass_(pass) {}

  std::vector<Type> infer(size_t body, std::span<const Type> inputs) override {
    Graph& graph = *node_.bodies.at(body).graph;
    const std::string& name = node_.bodies[body].name;
    if (graph.inputs().size() != inputs.size() + node_.captures) {
      fail(ErrorCode::kInvalidGraph, "{} should have {} inputs, but has {}", name, inputs.size(),
           graph.inputs().size() - node_.captures);
    }
    const size_t first_capture = node_.inputs().size() - node_.captures;
    for (size_t index = 0; index < graph.inputs().size(); ++index) {
      Fact& input = *graph.inputs()[index];
      input = index < inputs.size() ? Fact{inputs[index]}
                                    : *node_.input(first_capture + index - inputs.size());
    }
    prepare_nodes(graph, {pass_.problems, text("{}{}: {}: ", pass_.place, node_, name)});
    std::vector<Type> outputs;
    for (const Value* output : graph.outputs()) {
      outputs.push_back(output->type);
    }
    return outputs;
  }

 private:
  Node& node_;
  const Pass& pass_;
};

void require_all_read(const Attributes& attributes) {
  for (const Attribute& attribute : attributes.all()) {
    if (!attribute.was_read) {
      refuse("attribute \"{}\" is not implemented", attribute.name);
    }
  }
}

void mark_unread(const Attributes& attributes) {
  for (const Attribute& attribute : attributes.all()) {
    attribute.was_read = false;
  }
}

const OperatorSpec& look_up(const Node& node) {
  const OperatorSpec* spec = find_operator(node.op);
  if (spec == nullptr && node.op.starts_with("com.microsoft.nchwc.")) {
    fail(ErrorCode::kInvalidGraph,
         "ONNX Runtime saved this operator in a layout for one machine. Use the original model, "
         "or save it with ORT_ENABLE_EXTENDED");
  }
  if (spec == nullptr) {
    fail(ErrorCode::kInvalidGraph, "unknown operator \"{}\" (opset {})", node.op, node.opset);
  }
  size_t inputs = node.inputs().size() - node.captures;
  while (inputs > 0 && node.input(inputs - 1) == nullptr) {
    --inputs;
  }
  if (inputs > spec->inputs.most || node.outputs().size() > spec->most_outputs) {
    refuse("it has {} inputs and {} outputs, but at most {} and {} are implemented", inputs,
           node.outputs().size(), std::min(spec->inputs.most, inputs),
           std::min(spec->most_outputs, node.outputs().size()));
  }
  for (size_t index = 0; index < spec->inputs.least; ++index) {
    if (index >= inputs || node.input(index) == nullptr) {
      fail(ErrorCode::kInvalidGraph, "input {} is missing", index);
    }
  }
  return *spec;
}

void infer(Node& node, const Pass& pass) {
  const std::vector<const Fact*> inputs(node.inputs().begin(), node.inputs().end() - node.captures);
  const std::vector<Fact*> outputs(node.outputs().begin(), node.outputs().end());
  Bodies bodies(node, pass);
  try {
    infer_outputs(node, inputs, outputs, &bodies);
  } catch (const Error& error) {
    if (pass.problems != nullptr &&
        (pass.sizes_must_fit || error.code() != ErrorCode::kInvalidArgument ||
         !node.bodies.empty())) {
      throw;
    }
    for (Fact* output : outputs) {
      if (output != nullptr) {
        output->type.shape.reset();
        output->contents.reset();
      }
    }
  }
}

Values lower(Graph& graph, Node& node, const OperatorSpec& spec, const Pass& pass) {
  Builder builder(graph, node);
  Values results;
  try {
    results = spec.lower(builder, node);
  } catch (const Error& error) {
    // Where sizes need not fit, a node that has a kernel can stay, for a run to report it.
    if (pass.sizes_must_fit || error.code() != ErrorCode::kInvalidArgument ||
        spec.create == nullptr) {
      throw;
    }
    builder.abandon();
    mark_unread(node.attributes);
  }
  if (!results.empty()) {
    require_all_read(node.attributes);
    builder.commit(results);
  }
  return results;
}

Values lower_or_create(Graph& graph, Node& node, const Pass& pass) {
  const OperatorSpec& spec = look_up(node);
  mark_unread(node.attributes);
  if (spec.lower != nullptr) {
    if (Values results = lower(graph, node, spec, pass); !results.empty()) {
      return results;
    }
  }
  node.rules.reset(spec.create(node));
  node.spec = &spec;
  require_all_read(node.attributes);
  infer(node, pass);
  return node.outputs();
}

/// Reports what can be told of a node that follows a faulty one, whose types are unknown.
void check_alone(Node& node, const Pass& pass) {
  const OperatorSpec& spec = look_up(node);
  if (spec.lower == nullptr) {
    node.rules.reset(spec.create(node));
    require_all_read(node.attributes);
  }
  for (const Body& body : node.bodies) {
    prepare_nodes(*body.graph, {pass.problems, text("{}{}: {}: ", pass.place, node, body.name)});
  }
}

void prepare_nodes(Graph& graph, const Pass& pass) {
  const auto untyped = [](const Value* value) {
    return value != nullptr && value->type.is_tensor() &&
           value->type.element == ElementType::kUndefined;
  };
  for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
    check_cancelled();
    Node& node = *next++;
    if (pass.problems == nullptr) {
      infer(node, pass);
      continue;
    }
    try {
      if (node.outputs().empty()) {
        // It can have no effect. With it gone, all later code may count on a first output.
        look_up(node);
        graph.erase(node);
      } else if (std::ranges::any_of(node.inputs(), untyped) && !pass.problems->all().empty()) {
        check_alone(node, pass);
      } else {
        lower_or_create(graph, node, pass);
      }
    } catch (const Error& error) {
      const bool in_model = error.code() == ErrorCode::kInvalidArgument;
      pass.problems->add({in_model ? ErrorCode::kInvalidGraph : error.code(),
                          text("{}{}: {}", pass.place, node, error.what())});
      for (Value* output : node.outputs()) {
        if (output != nullptr) {
          output->type = {};
        }
      }
    }
  }
}

}  // namespace

void prepare_graph(Graph& graph, Problems& problems) {
  prepare_nodes(graph, {.problems = &problems, .sizes_must_fit = true});
}

Values prepare_node(Graph& graph, Node& node) {
  Problems none;
  return lower_or_create(graph, node, {.problems = &none});
}

void infer_again(Node& node) {
  infer(node, {});
}

}  // namespace ferrule
