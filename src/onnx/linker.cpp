#include "onnx/linker.h"

#include <algorithm>
#include <set>

#include "base/cancellation.h"
#include "onnx/limits.h"
#include "onnx/scope.h"

namespace ferrule::onnx {
namespace {

struct Call;

/// Where some nodes are written, which is what their names, references and domains depend on.
struct Context {
  Scope& scope;
  /// Null outside functions.
  const Call* call = nullptr;
};

/// An attribute that is no reference, with the context in which a graph in it is written.
struct Argument {
  std::string_view name;
  const AttributeProto& value;
  Context context;
};

using Arguments = std::vector<Argument>;

/// A function that is being inlined.
struct Call {
  const FunctionProto& function;
  const NodeProto& node;
  const Call* caller;
  /// Those of the call, and then the defaults.
  Arguments arguments;
};

/// Where nodes go.
struct Target {
  const Frame& frame;
  /// The node of the frame's graph that they stand for, if they come from a function.
  const NodeProto* call = nullptr;
};

/// A node's attributes with references followed. One that the call does not give is left out.
Arguments arguments_of(const NodeProto& node, Context context, const Place& place) {
  Arguments arguments;
  for (const AttributeProto& attribute : node.attributes) {
    if (attribute.reference.empty()) {
      arguments.push_back({attribute.name, attribute, context});
    } else if (context.call == nullptr) {
      place.report(text("attribute \"{}\" is a reference, outside any function", attribute.name));
    } else if (const auto found =
                   std::ranges::find(context.call->arguments, attribute.reference, &Argument::name);
               found != context.call->arguments.end()) {
      arguments.push_back({attribute.name, found->value, found->context});
    }
  }
  return arguments;
}

/// About how much memory a copy takes. Tensors are shared.
size_t copied_bytes(const Attribute::Data& data) {
  const auto measure = []<typename T>(const T& value) -> size_t {
    if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      size_t bytes = value.size() * sizeof(std::string);
      for (const std::string& string : value) {
        bytes += string.size();
      }
      return bytes;
    } else if constexpr (requires { value[0]; }) {
      return value.size() * sizeof(value[0]);
    } else {
      return 0;
    }
  };
  return sizeof(Attribute) + std::visit(measure, data);
}

Tensor constant_tensor(std::string_view name, const Attribute::Data& data) {
  const Attributes attributes = {{std::string(name), data}};
  if (name == "value" || name == "sparse_value") {
    return attributes.tensor(name);
  }
  if (name == "value_int") {
    return Tensor::scalar(attributes.integer(name));
  }
  if (name == "value_ints") {
    return Tensor::list(attributes.integers(name));
  }
  if (name == "value_float") {
    return Tensor::scalar(attributes.real(name));
  }
  if (name == "value_floats") {
    return Tensor::list(attributes.reals(name));
  }
  if (name == "value_string") {
    return Tensor::of_strings({&attributes.string(name), 1}, {});
  }
  if (name == "value_strings") {
    return Tensor::of_strings(attributes.strings(name), {std::ssize(attributes.strings(name))});
  }
  refuse("attribute \"{}\" is not implemented", name);
}

/// With no tensor, this is the stand-in that follows a problem.
Value* add_constant(Graph& graph, const Tensor& tensor, std::string name) {
  Value* value = graph.add_constant(tensor, std::move(name));
  if (!tensor) {
    value->type = {};
  }
  return value;
}

std::set<std::string_view> initializer_names(const GraphProto& graph) {
  std::set<std::string_view> names;
  for (const Initializer& initializer : graph.initializers) {
    names.insert(initializer.name);
  }
  return names;
}

void check_input(const PortProto& declared, const Tensor& default_value, const Place& place) {
  const Port& port = declared.port;
  if (!declared.unsupported.empty()) {
    place.report({ErrorCode::kUnsupported, text("input \"{}\": a type with {} is not implemented",
                                                port.name, declared.unsupported)});
  } else if (port.spelling.empty()) {
    place.report(text("input \"{}\" has no type", port.name));
  } else if (const Type type = declared_type(port);
             default_value &&
             (type.kind != Kind::kTensor || type.element != default_value.element() ||
              (type.shape && !compatible(*type.shape, to_dims(default_value.shape()))))) {
    place.report(text("input \"{}\" is declared as {}{}, but its initializer is {} of shape {}",
                      port.name, port.spelling,
                      type.shape ? text(" of shape {}", *type.shape) : std::string(),
                      default_value.element(), default_value.shape()));
  }
}

class Linker {
 public:
  Linker(const ModelProto& model, IsBuiltIn is_built_in)
      : model_(model), is_built_in_(is_built_in) {}

  Model link(const Place& place);

 private:
  void link_graph(const GraphProto& proto, const Frame& frame, Context context, const Place& place);
  void link_nodes(const std::vector<NodeProto>& nodes, Target target, Context context,
                  const Place& place);
  void link_constant(const NodeProto& proto, Target target, Context context, const Place& place);
  void link_call(const NodeProto& proto, const FunctionProto& function, Target target,
                 Context context, const Place& place);
  void link_operator(const NodeProto& proto, Target target, Context context, const Place& place);
  std::vector<Body> link_bodies(const Arguments& arguments, const Frame& holder, Values& captured,
                                const Place& place);

  const FunctionProto* find_function(const NodeProto& node) const;
  int64_t opset_of(std::string_view domain, Context context, const Place& place);
  Binding look_up(std::string_view name, const Frame& frame, Context context, const Place& place);
  void define(std::string_view name, Binding binding, Context context, const Place& place);
  std::string value_name(std::string_view name, Context context);

  /// Counts memory and time that go to inlining, which can be exponential in the file's size.
  void charge(size_t bytes);

  const ModelProto& model_;
  IsBuiltIn is_built_in_;
  size_t depth_ = 0;
  size_t open_calls_ = 0;
  size_t inlined_bytes_ = 0;
  size_t capture_count_ = 0;
  bool lacks_default_opset_ = false;
  std::vector<FileNode> file_nodes_;
  FileNode current_;  // The node of the file that is being linked, and where it is.
};

void Linker::charge(size_t bytes) {
  if (open_calls_ > 0 && (inlined_bytes_ += bytes) > kMostInlinedNodes * kBytesPerNode) {
    refuse("its functions are too large once inlined: the limit is about {} nodes",
           kMostInlinedNodes);
  }
}

std::string Linker::value_name(std::string_view name, Context context) {
  std::string result =
      context.call == nullptr ? std::string(name) : text("{}/{}", context.call->node.op_type, name);
  charge(sizeof(Value) + result.size());
  return result;
}

void Linker::define(std::string_view name, Binding binding, Context context, const Place& place) {
  charge(sizeof(Binding) + name.size());
  if (!name.empty() && !context.scope.define(name, binding)) {
    place.report(text("\"{}\" is defined twice", name));
    charge(kBytesPerNode * depth_);
  }
}

Binding Linker::look_up(std::string_view name, const Frame& frame, Context context,
                        const Place& place) {
  charge(sizeof(Binding) + name.size());
  if (name.empty()) {
    return {};
  }
  if (const Binding* binding = context.scope.find(name)) {
    return *binding;
  }
  place.report(text("nothing defines \"{}\" before it is read", name));
  charge(kBytesPerNode * depth_);
  return {add_constant(frame.graph, {}, std::string(name)), &frame};
}

int64_t Linker::opset_of(std::string_view domain, Context context, const Place& place) {
  const Opsets* innermost = context.call ? &context.call->function.opsets : &model_.opsets;
  for (const Opsets* opsets : {innermost, &model_.opsets}) {
    if (const auto found = opsets->find(domain); found != opsets->end()) {
      return found->second;
    }
  }
  // Tools often forget to import a vendor's domain, whose operators have one version anyway.
  if (domain.empty() && !std::exchange(lacks_default_opset_, true)) {
    place.report("the model imports no version of the default operator set");
  }
  return kNewestOpset;
}

const FunctionProto* Linker::find_function(const NodeProto& node) const {
  const auto found = model_.functions.find({node.domain, node.op_type, node.overload});
  if (found == model_.functions.end() || (node.domain.empty() && is_built_in_(node.op_type))) {
    return nullptr;
  }
  return &found->second;
}

void Linker::link_constant(const NodeProto& proto, Target target, Context context,
                           const Place& place) {
  const Arguments arguments = arguments_of(proto, context, place);
  Tensor tensor;
  if (arguments.size() != 1 || arguments[0].value.graph) {
    place.report("it should have exactly one attribute, its value");
  } else if (!proto.inputs.empty() || proto.outputs.size() != 1) {
    place.report("it should have no input and one output");
  } else if (const auto& data = arguments[0].value.data) {
    charge(copied_bytes(*data));
    try {
      tensor = constant_tensor(arguments[0].name, *data);
    } catch (const Error& error) {
      place.report(error);
    }
  }
  for (const std::string_view name : proto.outputs) {
    Value* value = add_constant(target.frame.graph, tensor, value_name(name, context));
    define(name, {value, &target.frame}, context, place);
  }
}

void Linker::link_call(const NodeProto& proto, const FunctionProto& function, Target target,
                       Context context, const Place& place) {
  for (const Call* call = context.call; call != nullptr; call = call->caller) {
    if (&call->function == &function) {
      fail(ErrorCode::kInvalidGraph, "function \"{}\" calls itself, so it would nest without limit",
           proto.op());
    }
  }
  if (proto.inputs.size() > function.inputs.size() ||
      proto.outputs.size() > function.outputs.size()) {
    place.report(text("it has {} inputs and {} outputs, but the function has {} and {}",
                      proto.inputs.size(), proto.outputs.size(), function.inputs.size(),
                      function.outputs.size()));
  }

  ++open_calls_;
  Scope scope;
  Call call{function, proto, context.call, arguments_of(proto, context, place)};
  const Context inner{scope, &call};
  for (const AttributeProto& fallback : function.defaults) {
    call.arguments.push_back({fallback.name, fallback, inner});
  }
  charge(call.arguments.size() * sizeof(Argument));
  for (size_t index = 0; index < function.inputs.size(); ++index) {
    const std::string_view given = index < proto.inputs.size() ? proto.inputs[index] : "";
    define(function.inputs[index], look_up(given, target.frame, context, place), inner, place);
  }

  Graph& graph = target.frame.graph;
  const size_t first_new_value = graph.value_count();
  link_nodes(function.nodes, {target.frame, target.call ? target.call : &proto}, inner, place);
  --open_calls_;

  for (size_t index = 0; index < proto.outputs.size(); ++index) {
    const std::string_view name = proto.outputs[index];
    const Binding result = index < function.outputs.size()
                               ? look_up(function.outputs[index], target.frame, inner, place)
                               : Binding{add_constant(graph, {}, {}), &target.frame};
    if (!name.empty() && result.value != nullptr && result.owner == &target.frame &&
        result.value->id() >= first_new_value) {
      result.value->name = value_name(name, context);
    }
    define(name, result, context, place);
  }
}

std::vector<Body> Linker::link_bodies(const Arguments& arguments, const Frame& holder,
                                      Values& captured, const Place& place) {
  struct Pending {
    const GraphProto& proto;
    Scope scope;
    const Call* call;
  };
  std::vector<Body> bodies;
  std::vector<Graph*> graphs;
  std::vector<Pending> pending;
  for (const auto& [name, attribute, context] : arguments) {
    if (attribute.graph) {
      bodies.push_back({std::string(name), std::make_unique<Graph>()});
      graphs.push_back(bodies.back().graph.get());
      pending.push_back({*attribute.graph, Scope(&context.scope), context.call});
    }
  }
  if (bodies.size() > kMostBodies) {
    refuse("a node has {} graphs, and the limit is {}", bodies.size(), kMostBodies);
  }

  // All bodies get their own inputs first, since each capture goes to the end of them all.
  Captures captures(holder, graphs, capture_count_);
  std::vector<Frame> frames;
  frames.reserve(bodies.size());
  for (size_t index = 0; index < bodies.size(); ++index) {
    const Frame& frame = frames.emplace_back(Frame{*graphs[index], &captures});
    const Context context{pending[index].scope, pending[index].call};
    const auto constants = initializer_names(pending[index].proto);
    for (const PortProto& input : pending[index].proto.inputs) {
      if (const Port& port = input.port; !constants.contains(port.name)) {
        Value* value = frame.graph.add_input(value_name(port.name, context), declared_type(port));
        define(port.name, {value, &frame}, context, place);
      }
    }
  }
  for (size_t index = 0; index < bodies.size(); ++index) {
    const auto describe = [&] { return bodies[index].name; };
    FileNode outer = std::move(current_);
    current_ = {{.index = outer.origin.index}, outer.origin.index, bodies[index].name};
    link_graph(pending[index].proto, frames[index], {pending[index].scope, pending[index].call},
               Place(place, describe));
    current_ = std::move(outer);
  }
  captured = captures.values();
  for (const Value* value : captured) {
    charge(bodies.size() * (sizeof(Value) + value->name.size()));
  }
  return bodies;
}

void Linker::link_operator(const NodeProto& proto, Target target, Context context,
                           const Place& place) {
  const Frame& frame = target.frame;
  Values inputs;
  for (const std::string_view name : proto.inputs) {
    inputs.push_back(look_up(name, frame, context, place).seen_from(frame));
  }
  while (!inputs.empty() && inputs.back() == nullptr) {
    inputs.pop_back();
  }
  const Arguments arguments = arguments_of(proto, context, place);
  Values captured;
  std::vector<Body> bodies = link_bodies(arguments, frame, captured, place);
  inputs.insert(inputs.end(), captured.begin(), captured.end());

  Node& node = frame.graph.add_node(proto.op(), std::move(inputs), proto.outputs.size());
  const NodeProto& origin = target.call != nullptr ? *target.call : proto;
  node.origins.push_back(
      {origin.position, std::string(origin.name), origin.op(), current_.origin.index});
  charge(node.op.size() + origin.name.size() + node.origins[0].op.size());
  node.opset = opset_of(proto.domain, context, place);
  node.bodies = std::move(bodies);
  node.captures = captured.size();
  for (const Argument& argument : arguments) {
    if (argument.value.data) {
      charge(argument.name.size() + copied_bytes(*argument.value.data));
      node.attributes.set(argument.name, *argument.value.data);
    }
  }
  for (size_t index = 0; index < proto.outputs.size(); ++index) {
    node.output(index)->name = value_name(proto.outputs[index], context);
    define(proto.outputs[index], {node.output(index), &frame}, context, place);
    if (proto.outputs[index].empty()) {
      frame.graph.omit_output(node, index);
    }
  }
}

void Linker::link_nodes(const std::vector<NodeProto>& nodes, Target target, Context context,
                        const Place& place) {
  if (depth_++ > kMostNesting) {
    refuse("graphs and function calls are nested too deeply: the limit is {}", kMostNesting);
  }
  for (const NodeProto& node : nodes) {
    check_cancelled();
    charge(sizeof(Node) + node.attributes.size() * sizeof(Argument));
    const auto describe = [&] { return to_string(node); };
    const Place here(place, describe);
    if (open_calls_ == 0) {
      current_.origin = {node.position, std::string(node.name), node.op(), file_nodes_.size()};
      file_nodes_.push_back(current_);
    }
    if (node.domain.empty() && node.op_type == "Constant") {
      link_constant(node, target, context, here);
    } else if (const FunctionProto* function = find_function(node)) {
      link_call(node, *function, target, context, here);
    } else {
      link_operator(node, target, context, here);
    }
  }
  --depth_;
}

/// The graph's inputs are already defined. Those initializers that are not inputs become constants.
void Linker::link_graph(const GraphProto& proto, const Frame& frame, Context context,
                        const Place& place) {
  std::set<std::string_view> defaulted;
  if (frame.captures == nullptr) {
    for (const Value* input : frame.graph.inputs()) {
      defaulted.insert(input->name);
    }
  }
  for (const auto& [name, tensor] : proto.initializers) {
    if (defaulted.erase(name) == 0) {
      Value* value = add_constant(frame.graph, tensor, value_name(name, context));
      define(name, {value, &frame}, context, place);
    }
  }
  link_nodes(proto.nodes, {frame}, context, place);
  for (const PortProto& output : proto.outputs) {
    const std::string& name = output.port.name;
    Value* value = look_up(name, frame, context, place).seen_from(frame);
    if (value == nullptr) {
      place.report(text("output \"{}\" has no value", name));
      value = add_constant(frame.graph, {}, name);
    }
    frame.graph.add_output(value);
  }
}

Model Linker::link(const Place& place) {
  const GraphProto& proto = model_.graph;
  Model model{.metadata = model_.metadata};
  const Frame frame{model.graph};
  Scope scope;

  std::map<std::string_view, Tensor> initializers;
  for (const auto& [name, tensor] : proto.initializers) {
    initializers.emplace(name, tensor);
  }
  for (const PortProto& input : proto.inputs) {
    Port port = input.port;
    if (const auto found = initializers.find(port.name); found != initializers.end()) {
      // Before IR version 4 every initializer had to be listed as an input.
      if (model_.metadata.ir_version < 4) {
        continue;
      }
      port.default_value = found->second;
    }
    check_input(input, port.default_value, place);
    Value* value = model.graph.add_input(port.name, declared_type(port));
    define(input.port.name, {value, &frame}, {scope}, place);
    model.inputs.push_back(std::move(port));
  }
  link_graph(proto, frame, {scope}, place);
  for (const PortProto& output : proto.outputs) {
    model.outputs.push_back(output.port);
  }
  model.file_nodes = std::move(file_nodes_);
  return model;
}

}  // namespace

Model link_model(const ModelProto& proto, IsBuiltIn is_built_in, const Place& place) {
  return Linker(proto, is_built_in).link(place);
}

}  // namespace ferrule::onnx
