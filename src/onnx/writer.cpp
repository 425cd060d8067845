#include "onnx/writer.h"

#include <algorithm>
#include <array>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/format.h"
#include "onnx/writer_opsets.h"
#include "onnx/writer_values.h"

namespace ferrule::onnx {
namespace {

/// Hands out each name once.
class UniqueNames {
 public:
  std::string take(const std::string& wish) {
    std::string name = wish;
    while (!taken_.insert(name).second) {
      name = text("{}_{}", wish, ++suffixes_[wish]);
    }
    return name;
  }

 private:
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, size_t> suffixes_;
};

/// What the graphs of one model share. A body may not reuse a name of the graphs around it.
struct ModelWriting {
  int64_t opset;
  UniqueNames values;
  UniqueNames nodes;
  SizeNames sizes;
};

/// A node may leave out any output that nothing uses, but in a file only these operators may.
bool may_leave_out_outputs(const Node& node) {
  constexpr auto kOperators = std::to_array<std::string_view>(
      {"Dropout", "GRU", "LSTM", "LayerNormalization", "MaxPool", "RNN", "Unique"});
  if (node.op == "BatchNormalization") {
    const Attribute* training = node.attributes.find("training_mode");
    return training == nullptr || std::get<int64_t>(training->data) == 0;
  }
  return std::ranges::count(kOperators, node.op) > 0;
}

/// Before opset 13 an empty tensor stood for an input of Resize that is left out.
bool is_placeholder(const Node& node, size_t index) {
  const std::optional<Dims>& shape = node.input(index)->type.shape;
  return node.op == "Resize" && index > 0 && shape && product(*shape) == 0;
}

void add_names(Message& message, uint64_t tag, std::vector<std::string> names) {
  while (!names.empty() && names.back().empty()) {
    names.pop_back();
  }
  for (const std::string& name : names) {
    message.string(tag, name);
  }
}

class GraphWriter {
 public:
  /// The main graph.
  GraphWriter(ModelWriting& model, const Graph& graph, const WriteOptions& options)
      : model_(model), graph_(graph), options_(options), names_(graph.value_count()) {}

  /// A body, whose last inputs are these values of the enclosing graph.
  GraphWriter(ModelWriting& model, const Graph& graph, std::span<const std::string> captures)
      : GraphWriter(model, graph, WriteOptions()) {
    is_body_ = true;
    own_inputs_ -= captures.size();
    for (size_t index = 0; index < captures.size(); ++index) {
      names_[graph.inputs()[own_inputs_ + index]->id()] = captures[index];
    }
  }

  Message write(std::string_view name) {
    reserve_names();
    message_.string(kGraphName, name);
    for (size_t index = 0; index < own_inputs_; ++index) {
      declare(kGraphInput, name_of(*graph_.inputs()[index]), *graph_.inputs()[index]);
    }
    write_constants();
    size_t index = 0;
    for (const Node& node : graph_.nodes()) {
      write_node(node, index++);
    }
    write_outputs();
    return std::move(message_);
  }

 private:
  enum { kGraphNode = 1, kGraphName = 2, kInitializer = 5, kGraphInput = 11, kGraphOutput = 12 };
  enum { kInput = 1, kOutput = 2, kNodeName = 3, kOpType = 4, kAttribute = 5, kDomain = 7 };

  /// Callers know inputs and outputs by name, so those come first, and bodies last.
  void reserve_names() {
    for (const Values* ports : {&graph_.inputs(), &graph_.outputs()}) {
      for (const Value* port : *ports) {
        name_of(*port);
      }
    }
    for (size_t id = 0; id < graph_.value_count(); ++id) {
      if (const Value& value = *graph_.value(id); value.is_used() || options_.numbers_as_names) {
        name_of(value);
      }
    }
  }

  const std::string& name_of(const Value& value) {
    std::string& name = names_[value.id()];
    if (name.empty()) {
      const bool is_numbered = options_.numbers_as_names || value.name.empty();
      name = model_.values.take(is_numbered ? text("v{}", value.id()) : value.name);
    }
    return name;
  }

  /// A size in a body may differ from one iteration to the next, so it is equal to nothing.
  void declare(uint64_t tag, std::string_view name, const Value& value) {
    message_.message(tag, write_value_info(name, value, is_body_ ? nullptr : &model_.sizes));
  }

  void write_constants() {
    const std::unordered_set<const Value*> inputs(graph_.inputs().begin(), graph_.inputs().end());
    for (size_t id = 0; id < graph_.value_count(); ++id) {
      const Value& value = *graph_.value(id);
      if (value.producer() != nullptr || !value.constant || !value.is_used() ||
          inputs.contains(&value)) {
        continue;
      }
      if (value.constant.bytes() > options_.largest_initializer) {
        declare(kGraphInput, name_of(value), value);
      } else {
        message_.message(kInitializer, write_tensor(name_of(value), value.constant));
      }
    }
  }

  std::vector<std::string> input_names(const Node& node) {
    std::vector<std::string> names;
    for (size_t index = 0; index < node.inputs().size(); ++index) {
      const bool is_given = node.input(index) != nullptr && !is_placeholder(node, index);
      names.push_back(is_given ? name_of(*node.input(index)) : "");
    }
    return names;
  }

  std::vector<std::string> output_names(const Node& node) {
    std::vector<std::string> names;
    for (const Value* output : node.outputs()) {
      if (output != nullptr) {
        names.push_back(name_of(*output));
      } else {
        names.push_back(may_leave_out_outputs(node) ? "" : model_.values.take("unused"));
      }
    }
    return names;
  }

  void write_node(const Node& node, size_t index) {
    std::vector<std::string> inputs = input_names(node);
    const auto first_capture = inputs.end() - static_cast<ptrdiff_t>(node.captures);
    const std::vector<std::string> captures(first_capture, inputs.end());
    inputs.erase(first_capture, inputs.end());

    Message message;
    if (node.op == "Loop") {  // Its two optional inputs count even if nothing follows them.
      inputs.resize(std::max<size_t>(inputs.size(), 2));
      for (const std::string& input : inputs) {
        message.string(kInput, input);
      }
    } else {
      add_names(message, kInput, std::move(inputs));
    }
    add_names(message, kOutput, output_names(node));
    if (options_.numbers_as_names) {
      message.string(kNodeName, text("n{}", index));
    } else if (!node.origins.empty() && !node.origins[0].name.empty()) {
      message.string(kNodeName, model_.nodes.take(node.origins[0].name));
    }
    message.string(kOpType, std::string_view(node.op).substr(node.op.rfind('.') + 1));
    if (const std::string_view domain = domain_of(node); !domain.empty()) {
      message.string(kDomain, domain);
    }
    for (const Attribute& attribute : node.attributes.all()) {
      if (!is_implied(node, attribute, model_.opset)) {
        message.message(kAttribute, write_attribute(attribute));
      }
    }
    for (const Body& body : node.bodies) {
      Message graph = GraphWriter(model_, *body.graph, captures).write(body.name);
      message.message(kAttribute, write_graph_attribute(body.name, std::move(graph)));
    }
    message_.message(kGraphNode, std::move(message));
  }

  /// Outputs need names of their own, and those of a body must be made in it.
  void write_outputs() {
    std::unordered_set<const Value*> written;
    for (const Value* output : graph_.outputs()) {
      std::string name = name_of(*output);
      if (!written.insert(output).second || (is_body_ && output->producer() == nullptr)) {
        Message identity;
        identity.string(kInput, name);
        name = model_.values.take(name);
        identity.string(kOutput, name).string(kOpType, "Identity");
        message_.message(kGraphNode, std::move(identity));
      }
      declare(kGraphOutput, name, *output);
    }
  }

  ModelWriting& model_;
  const Graph& graph_;
  WriteOptions options_;
  std::vector<std::string> names_;
  size_t own_inputs_ = graph_.inputs().size();
  bool is_body_ = false;
  Message message_;
};

}  // namespace
}  // namespace ferrule::onnx

namespace ferrule {

std::string write_model(const Graph& graph, const WriteOptions& options) {
  enum { kIrVersion = 1, kProducer = 2, kGraph = 7, kOpsetImport = 8 };
  enum { kDomain = 1, kVersion = 2 };
  const auto opsets = onnx::choose_opsets(graph);
  onnx::ModelWriting writing{.opset = opsets.at("")};
  onnx::Message model;
  model.integer(kIrVersion, onnx::ir_version_for(writing.opset)).string(kProducer, "ferrule");
  model.message(kGraph, onnx::GraphWriter(writing, graph, options).write("main"));
  for (const auto& [domain, version] : opsets) {
    model.message(kOpsetImport, onnx::Message().string(kDomain, domain).integer(kVersion, version));
  }
  return model.serialize();
}

}  // namespace ferrule
