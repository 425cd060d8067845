#include "ops/control/bodies.h"

#include <utility>

#include "base/error.h"
#include "ops/builder.h"
#include "ops/prepare.h"

namespace ferrule {

size_t find_body(const Node& node, std::string_view name, size_t count) {
  if (node.bodies.size() > count) {
    refuse("it has {} graph attributes, but only {} are implemented", node.bodies.size(), count);
  }
  for (size_t index = 0; index < node.bodies.size(); ++index) {
    if (node.bodies[index].name == name) {
      return index;
    }
  }
  fail(ErrorCode::kInvalidGraph, "attribute \"{}\" is missing", name);
}

void require_results(std::span<const Type> results, size_t expected) {
  if (results.size() != expected) {
    fail(ErrorCode::kInvalidGraph, "a body should have {} outputs, but has {}", expected,
         results.size());
  }
}

void require_alike(const Type& a, const Type& b, std::string_view what, size_t index) {
  const bool defined = a.element != ElementType::kUndefined && b.element != ElementType::kUndefined;
  if (defined && (a.kind != b.kind || a.element != b.element)) {
    fail(ErrorCode::kInvalidGraph, "{} {} is {} of {} in one place, and {} of {} in another", what,
         index, a.kind, a.element, b.kind, b.element);
  }
}

Values splice_body(Builder& builder, Graph& body, const Values& inputs) {
  Values outer(body.value_count());
  for (size_t index = 0; index < inputs.size(); ++index) {
    outer[body.inputs()[index]->id()] = inputs[index];
  }
  const auto translate = [&](Values values) {
    for (Value*& value : values) {
      if (value != nullptr && outer[value->id()] == nullptr) {
        outer[value->id()] = builder.constant(value->constant);
        outer[value->id()]->name = value->name;
      }
      value = value != nullptr ? outer[value->id()] : nullptr;
    }
    return values;
  };
  for (Node& inner : body.nodes()) {
    Node& copy = builder.copy(inner, translate(inner.inputs()));
    copy.bodies = std::move(inner.bodies);
    infer_again(copy);
    for (size_t index = 0; index < copy.outputs().size(); ++index) {
      if (inner.output(index) != nullptr) {
        outer[inner.output(index)->id()] = copy.output(index);
      }
    }
  }
  return translate(body.outputs());
}

Type stacked_type(const Type& result, const Dim& turns, int64_t axis) {
  if (result.kind != Kind::kTensor) {
    fail(ErrorCode::kInvalidGraph, "a scan output should be a tensor, but is {}", result.kind);
  }
  if (!result.shape) {
    return {result.element};
  }
  // After no turns the body's symbols have no values, so the output cannot be said to share them.
  Dims shape;
  for (const Dim& size : *result.shape) {
    shape.push_back(size.is_known() ? size : Dim::unknown());
  }
  shape.insert(shape.begin() + resolve_axis(axis, shape.size() + 1), turns);
  return {result.element, std::move(shape)};
}

Tensor empty_stack(const Type& stacked) {
  Shape shape;
  for (const Dim& size : stacked.shape.value_or(Dims{0})) {
    shape.push_back(size.is_known() ? size.value() : 0);
  }
  return {stacked.element, std::move(shape)};
}

}  // namespace ferrule
