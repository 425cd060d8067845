#include "graph/graph.h"

#include <algorithm>
#include <utility>

#include "base/format.h"

namespace ferrule {
namespace {

void free_if_unused(Value& value) {
  if (!value.is_used()) {
    value.constant = {};
  }
}

}  // namespace

bool Node::is_used() const {
  return std::ranges::any_of(outputs_,
                             [](const Value* value) { return value && value->is_used(); });
}

std::string to_string(const Node& node) {
  if (node.origins.empty()) {
    return node.op;
  }
  // The name is cut short, since every problem inside the node's bodies repeats it.
  const Origin& origin = node.origins.front();
  const std::string name = origin.name.empty() ? "" : text(" \"{}\"", origin.name.substr(0, 300));
  const std::string rewritten = origin.op == node.op ? "" : ", as " + node.op;
  return text("node {}{} ({}{})", origin.position, name, origin.op, rewritten);
}

Graph::Graph() = default;
Graph::Graph(Graph&& other) noexcept = default;
Graph& Graph::operator=(Graph&& other) noexcept = default;
Graph::~Graph() = default;

Value* Graph::add_value() {
  return values_.emplace_back(std::make_unique<Value>(values_.size())).get();
}

Value* Graph::add_input(std::string name, Type type) {
  Value* value = add_value();
  value->name = std::move(name);
  value->type = std::move(type);
  return inputs_.emplace_back(value);
}

Value* Graph::add_constant(Tensor tensor, std::string name) {
  Value* value = add_value();
  value->name = std::move(name);
  static_cast<Fact&>(*value) = Fact::of(std::move(tensor));
  return value;
}

void Graph::add_output(Value* value) {
  ++value->output_uses_;
  outputs_.push_back(value);
}

Node& Graph::add_node(std::string op, Values inputs, size_t output_count, Node* before) {
  const auto place = nodes_.emplace(before != nullptr ? before->place_ : nodes_.end());
  Node& node = *place;
  node.place_ = place;
  node.op = std::move(op);
  node.inputs_ = std::move(inputs);
  for (Value* input : node.inputs_) {
    if (input != nullptr) {
      input->readers_.push_back(&node);
    }
  }
  for (size_t index = 0; index < output_count; ++index) {
    node.outputs_.emplace_back(add_value())->producer_ = &node;
  }
  return node;
}

Node& Graph::add_copy(const Node& original, Values inputs, Node* before) {
  Node& node = add_node(original.op, std::move(inputs), original.outputs().size(), before);
  for (size_t index = 0; index < node.outputs().size(); ++index) {
    if (original.output(index) == nullptr) {
      omit_output(node, index);
    }
  }
  node.opset = original.opset;
  node.attributes = original.attributes;
  node.origins = original.origins;
  node.captures = original.captures;
  node.spec = original.spec;
  node.rules = original.rules;
  node.zone = original.zone;
  node.provider = original.provider;
  return node;
}

void Graph::set_input(Node& node, size_t index, Value* value) {
  if (value != nullptr) {
    value->readers_.push_back(&node);
  }
  release(std::exchange(node.inputs_[index], value), node);
}

void Graph::remove_input(Node& node, size_t index) {
  release(node.inputs_[index], node);
  node.inputs_.erase(node.inputs_.begin() + index);
}

void Graph::omit_output(Node& node, size_t index) {
  std::exchange(node.outputs_[index], nullptr)->producer_ = nullptr;
}

void Graph::remove_input(size_t index) {
  inputs_.erase(inputs_.begin() + index);
}

void Graph::remove_outputs() {
  for (Value* output : std::exchange(outputs_, {})) {
    --output->output_uses_;
  }
}

void Graph::replace(Value* old_value, Value* new_value) {
  if (old_value == new_value) {
    return;
  }
  for (Node* reader : std::exchange(old_value->readers_, {})) {
    *std::ranges::find(reader->inputs_, old_value) = new_value;
    new_value->readers_.push_back(reader);
  }
  if (old_value->is_graph_output()) {
    std::ranges::replace(outputs_, old_value, new_value);
    new_value->output_uses_ += std::exchange(old_value->output_uses_, 0);
  }
  if (new_value->name.empty()) {
    new_value->name = old_value->name;
  }
  free_if_unused(*old_value);
}

void Graph::erase(Node& node) {
  for (Value* input : node.inputs_) {
    release(input, node);
  }
  for (Value* output : node.outputs_) {
    if (output != nullptr) {
      output->producer_ = nullptr;
    }
  }
  nodes_.erase(node.place_);
}

void Graph::release(Value* value, Node& reader) {
  if (value != nullptr) {
    *std::ranges::find(value->readers_, &reader) = value->readers_.back();
    value->readers_.pop_back();
    free_if_unused(*value);
  }
}

}  // namespace ferrule
