#include "onnx/scope.h"

#include "base/error.h"
#include "onnx/limits.h"

namespace ferrule::onnx {

Value* Captures::input_for(Value* value, const Graph& body) {
  const auto [entry, is_new] = indices_.try_emplace(value, values_.size());
  if (is_new) {
    total_ += bodies_.size() * (1 + value->name.size() / kBytesPerNode);
    if (total_ > kMostCaptures) {
      refuse("its bodies read too many values from outside them: the limit is {}", kMostCaptures);
    }
    values_.push_back(value);
    for (Graph* graph : bodies_) {
      graph->add_input(value->name, value->type);
    }
  }
  return body.inputs()[body.inputs().size() - values_.size() + entry->second];
}

Value* Binding::seen_from(const Frame& frame) const {
  if (value == nullptr || owner == &frame) {
    return value;
  }
  return frame.captures->input_for(seen_from(frame.captures->holder()), frame.graph);
}

const Binding* Scope::find(std::string_view name) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    if (const auto found = scope->bindings_.find(name); found != scope->bindings_.end()) {
      return &found->second;
    }
  }
  return nullptr;
}

}  // namespace ferrule::onnx
