#include "ops/builder.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "ops/prepare.h"

namespace ferrule {
namespace {

/// Keeps the earliest first. The shorter list is the one that moves, so that a long chain of
/// rewrites does not take quadratic time.
void merge_origins(std::vector<Origin>& origins, std::vector<Origin> more) {
  if (origins.size() < more.size()) {
    origins.swap(more);
  }
  const size_t first_added = origins.size();
  std::ranges::move(more, std::back_inserter(origins));
  if (origins[first_added].position < origins.front().position) {
    std::swap(origins[first_added], origins.front());
  }
}

Value* as_input(Builder& builder, const Node& node, const Attribute& attribute) {
  if (const auto* integers = std::get_if<std::vector<int64_t>>(&attribute.data)) {
    return builder.integers(*integers);
  }
  if (const auto* reals = std::get_if<std::vector<float>>(&attribute.data)) {
    return builder.constant(Tensor::list<float>(*reals));
  }
  if (const auto* real = std::get_if<float>(&attribute.data)) {
    return builder.scalar(*real, node.input(0));
  }
  return builder.integer(node.attributes.integer(attribute.name));
}

}  // namespace

Value* Builder::add(std::string_view op, Values inputs, Attributes attributes) {
  return add(op, std::move(inputs), std::move(attributes), 1)[0];
}

Values Builder::add(std::string_view op, Values inputs, Attributes attributes,
                    size_t output_count) {
  while (!inputs.empty() && inputs.back() == nullptr) {
    inputs.pop_back();
  }
  Node& node = graph_.add_node(std::string(op), std::move(inputs), output_count, &old_node_);
  node.attributes = std::move(attributes);
  node.origins = {old_node_.origins.front()};
  node.zone = old_node_.zone;
  return prepare_node(graph_, node);
}

Node& Builder::copy(const Node& original, Values inputs) {
  return graph_.add_copy(original, std::move(inputs), &old_node_);
}

Value* Builder::constant(Tensor tensor) {
  return graph_.add_constant(std::move(tensor));
}

Value* Builder::integers(std::span<const int64_t> values) {
  return constant(Tensor::list(values));
}

Value* Builder::integers(std::initializer_list<int64_t> values) {
  return integers(std::span(values.begin(), values.size()));
}

Value* Builder::integer(int64_t value) {
  return constant(Tensor::scalar(value));
}

Value* Builder::scalar(double value, const Value* like) {
  const ElementType element = like->type.element;
  if (element == ElementType::kFloat32) {
    return constant(Tensor::scalar(static_cast<float>(value)));
  }
  return cast(constant(Tensor::scalar(value)), element);
}

Value* Builder::cast(Value* value, ElementType element) {
  if (value->type.element == element) {
    return value;
  }
  return add("Cast", {value}, {{"to", static_cast<int64_t>(element)}});
}

void Builder::commit(std::span<Value* const> results) {
  for (size_t index = 0; index < old_node_.outputs().size(); ++index) {
    Value* output = old_node_.output(index);
    if (output == nullptr || !output->is_used()) {
      continue;
    }
    if (index >= results.size() || results[index] == nullptr) {
      refuse("output {} is not implemented", index);
    }
    graph_.replace(output, results[index]);
  }
  graph_.erase(old_node_);
}

void Builder::commit_and_absorb(Value* result) {
  Node* heir = result->id() >= first_new_value_ ? result->producer() : nullptr;
  std::vector<Origin> origins = std::move(old_node_.origins);
  Values candidates = old_node_.inputs();
  commit({&result, 1});
  while (!candidates.empty()) {
    const Value* value = candidates.back();
    candidates.pop_back();
    Node* producer = value != nullptr ? value->producer() : nullptr;
    if (producer != nullptr && !producer->is_used()) {
      // What only gave sizes is dropped: none of its work is taken over.
      if (!value->contents) {
        merge_origins(origins, std::move(producer->origins));
      }
      candidates.insert(candidates.end(), producer->inputs().begin(), producer->inputs().end());
      graph_.erase(*producer);
    }
  }
  if (heir != nullptr) {
    heir->origins = std::move(origins);
  }
}

bool Builder::stays_in_zone(const Value* result) const {
  // The walk ends at the values that the replacement reads: all on the way there are bypassed.
  std::unordered_set<const Value*> reached = {nullptr, result};
  for (size_t id = first_new_value_; id < graph_.value_count(); ++id) {
    if (const Node* added = graph_.value(id)->producer()) {
      reached.insert(added->inputs().begin(), added->inputs().end());
    }
  }
  Values pending = old_node_.inputs();
  while (!pending.empty()) {
    const Value* value = pending.back();
    pending.pop_back();
    const Node* producer = reached.insert(value).second ? value->producer() : nullptr;
    // What only gives sizes may be dropped from any zone, since none of its work is taken over.
    if (producer == nullptr || value->contents) {
      continue;
    }
    if (producer->zone != old_node_.zone) {
      return false;
    }
    pending.insert(pending.end(), producer->inputs().begin(), producer->inputs().end());
  }
  return true;
}

void Builder::abandon() {
  for (size_t id = graph_.value_count(); id-- > first_new_value_;) {
    if (Node* producer = graph_.value(id)->producer()) {
      graph_.erase(*producer);
    }
  }
}

Values attributes_to_inputs(Builder& builder, const Node& node, int64_t since,
                            std::initializer_list<std::string_view> names) {
  if (node.opset >= since) {
    return {};
  }
  Values inputs = node.inputs();
  Attributes attributes = node.attributes.passed_on();
  for (const std::string_view name : names) {
    const Attribute* attribute = node.attributes.find(name);
    inputs.push_back(attribute != nullptr ? as_input(builder, node, *attribute) : nullptr);
    attributes.erase(name);
  }
  return builder.add(node.op, std::move(inputs), std::move(attributes), node.outputs().size());
}

const Dims& known_shape(const Value* value) {
  if (value == nullptr) {
    fail(ErrorCode::kInvalidGraph, "an input is missing");
  }
  if (!value->type.shape) {
    refuse("the rank of \"{}\" must be known when the model is loaded", value->name);
  }
  return *value->type.shape;
}

}  // namespace ferrule
