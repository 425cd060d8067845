#include "optimize/widen.h"

#include <algorithm>
#include <unordered_map>

#include "ops/builder.h"
#include "ops/evaluate.h"
#include "ops/prepare.h"

namespace ferrule {
namespace {

bool is_narrow(const Value* value) {
  return value != nullptr && value->type.is_tensor() && kNarrowFloats.has(value->type.element);
}

/// Whether its result jumps with its input, so that a rounding too few could change it altogether.
bool is_stepwise(const Node& node) {
  const auto is_discrete = [](const Value* output) {
    return output != nullptr && (kIntegers | kBools).has(output->type.element);
  };
  return !node.spec->is(kReadsOnlyShapes) &&
         (std::ranges::any_of(node.outputs(), is_discrete) || node.op == "Floor" ||
          node.op == "Ceil" || node.op == "Round" || node.op == "Sign" || node.op == "Mod");
}

class Widener {
 public:
  explicit Widener(Graph& graph) : graph_(graph) {}

  void run() {
    for (auto next = graph_.nodes().begin(); next != graph_.nodes().end();) {
      Node& node = *next++;
      for (const Body& body : node.bodies) {
        widen_narrow_floats(*body.graph);
      }
      if (!node.is_offloaded() && (needs_widening(node) || passes_on_unrounded(node))) {
        widen(node);
      }
    }
  }

 private:
  /// Whether the node would only move a value that is at hand in float32. Operators that take any
  /// element type are those that do nothing else with it.
  bool passes_on_unrounded(const Node& node) const {
    return is_plannable(node) && node.spec->elements.mask == kAnyElement.mask &&
           std::ranges::any_of(node.inputs(), [&](Value* in) { return unrounded_.contains(in); });
  }

  Value* wide(Builder& builder, Value* value, bool must_be_rounded) {
    if (!is_narrow(value)) {
      return value;
    }
    if (const auto found = unrounded_.find(value); found != unrounded_.end() && !must_be_rounded) {
      return found->second;
    }
    Value*& cast = casts_[value];
    return cast != nullptr ? cast : cast = builder.cast(value, ElementType::kFloat32);
  }

  void widen(Node& node) {
    Builder builder(graph_, node);
    Values inputs = node.inputs();
    for (Value*& input : inputs) {
      input = wide(builder, input, is_stepwise(node));
    }
    Node& copy = builder.copy(node, inputs);
    infer_again(copy);
    Values results = copy.outputs();
    for (size_t index = 0; index < results.size(); ++index) {
      Value* result = results[index];
      if (result != nullptr) {
        results[index] = builder.cast(result, node.output(index)->type.element);
        if (results[index] != result) {
          unrounded_.emplace(results[index], result);
        }
      }
    }
    builder.commit(results);
  }

  Graph& graph_;
  std::unordered_map<const Value*, Value*> casts_;      // A narrow value's cast to float32.
  std::unordered_map<const Value*, Value*> unrounded_;  // What a narrow value was rounded from.
};

}  // namespace

bool needs_widening(const Node& node) {
  const bool takes_narrow = (node.spec->elements.mask & kNarrowFloats.mask) != 0;
  return !takes_narrow && node.bodies.empty() && std::ranges::any_of(node.inputs(), is_narrow);
}

void widen_narrow_floats(Graph& graph) {
  Widener(graph).run();
}

}  // namespace ferrule
