#include "ops/evaluate.h"

#include <algorithm>
#include <utility>

namespace ferrule {
namespace {

bool has_plain_elements(const Value* value) {
  return value == nullptr ||
         (value->type.is_tensor() && value->type.element != ElementType::kString);
}

/// Points at each item, or at nothing where the node leaves out the value.
template <typename Pointer, typename T>
std::vector<Pointer> where_present(std::vector<T>& items, const Values& values) {
  std::vector<Pointer> pointers(items.size());
  for (size_t index = 0; index < items.size(); ++index) {
    pointers[index] = values[index] != nullptr ? &items[index] : nullptr;
  }
  return pointers;
}

std::vector<Fact> infer_concretely(const Node& node, std::span<const Datum* const> inputs) {
  std::vector<Fact> facts(inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (inputs[index] != nullptr) {
      const bool is_tensor = node.input(index)->type.is_tensor();
      facts[index] = is_tensor ? Fact::of(inputs[index]->tensor()) : Fact{node.input(index)->type};
    }
  }
  std::vector<Fact> outputs(node.outputs().size());
  infer_outputs(node, where_present<const Fact*>(facts, node.inputs()),
                where_present<Fact*>(outputs, node.outputs()));
  return outputs;
}

bool makes_own_outputs(const Node& node) {
  const auto other_kind = [](const Value* value) { return value && !value->type.is_tensor(); };
  return node.spec->is(kDynamic) || std::ranges::any_of(node.inputs(), other_kind);
}

/// Whether the tensor's text may lie outside its own buffer.
bool may_borrow_text(const Datum& datum) {
  return datum.kind() == Kind::kTensor && datum.tensor().element() == ElementType::kString;
}

/// `inferred` describes the outputs, unless the kernel makes its own.
std::vector<Datum> run_kernel(const Node& node, std::span<const Datum* const> inputs,
                              std::span<Fact* const> inferred, Team& team, BodyRunner* bodies) {
  std::vector<Datum> outputs(node.outputs().size());
  const bool allocates = makes_own_outputs(node);
  bool has_work = allocates;
  for (size_t index = 0; index < outputs.size() && !allocates; ++index) {
    if (const Fact* fact = inferred[index]) {
      outputs[index] = Tensor(fact->type.element, concrete_shape(*fact));
      has_work |= outputs[index].tensor().size() > 0;
    }
  }
  const std::vector<Datum*> output_pointers = where_present<Datum*>(outputs, node.outputs());
  RunContext context(inputs, output_pointers, team, bodies);
  if (has_work) {
    node.rules->run(context);
  }
  for (Datum& output : outputs) {
    if (may_borrow_text(output)) {
      output = output.clone();
    }
  }
  return outputs;
}

}  // namespace

void infer_outputs(const Node& node, std::span<const Fact* const> inputs,
                   std::span<Fact* const> outputs, BodyInference* bodies) {
  InferContext context(inputs, outputs, bodies);
  const ElementType element =
      context.has_input(0) ? context.input(0).element : ElementType::kUndefined;
  for (Fact* output : outputs) {
    if (output != nullptr) {
      *output = {.type = {element}};
    }
  }
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (inputs[index] && !inputs[index]->type.is_tensor() && !node.spec->is(kTakesAnyKind)) {
      fail(ErrorCode::kInvalidGraph, "input {} should be a tensor", index);
    }
  }
  if (context.has_input(0) && context.input(0).is_tensor()) {
    context.require_element(0, node.spec->elements);
  }
  try {
    node.rules->infer(context);
  } catch (const NotKnownYet&) {
    return;
  }
  for (const Fact* output : outputs) {
    if (output != nullptr && output->type.shape) {
      const Dims& shape = *output->type.shape;
      const auto negative = [](const Dim& dim) { return dim.is_known() && dim.value() < 0; };
      require(shape.size() <= kMostDimensions,
              "the result would have {} dimensions, but the limit is {}", shape.size(),
              kMostDimensions);
      require(std::ranges::none_of(shape, negative), "the result would have shape {}", shape);
    }
  }
}

Shape concrete_shape(const Fact& fact) {
  std::optional<Shape> shape = fact.type.shape ? to_shape(*fact.type.shape) : std::nullopt;
  if (!shape) {
    fail(ErrorCode::kInvalidArgument, "the size of the result is out of range");
  }
  return std::move(*shape);
}

bool is_plannable(const Node& node) {
  return !node.spec->is(kDynamic) && std::ranges::all_of(node.inputs(), has_plain_elements) &&
         std::ranges::all_of(node.outputs(), has_plain_elements);
}

std::vector<Datum> evaluate(const Node& node, std::span<const Datum* const> inputs, Team& team,
                            BodyRunner* bodies) {
  std::vector<Fact> facts;
  if (node.bodies.empty()) {
    facts = infer_concretely(node, inputs);
  }
  return run_kernel(node, inputs, where_present<Fact*>(facts, node.outputs()), team, bodies);
}

void compute_constants(const Node& node, std::span<const Fact* const> inputs,
                       std::span<Fact* const> outputs, Team& team) {
  std::vector<Datum> data;
  data.reserve(inputs.size());
  for (const Fact* input : inputs) {
    if (input == nullptr || input->constant) {
      data.push_back(input != nullptr ? Datum(input->constant) : Datum());
    } else {
      data.emplace_back(Tensor::borrow(input->type.element, concrete_shape(*input), nullptr));
    }
  }
  const std::vector<Datum> results =
      run_kernel(node, where_present<const Datum*>(data, node.inputs()), outputs, team, nullptr);
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (outputs[index] != nullptr) {
      outputs[index]->constant = results[index].tensor();
      outputs[index]->contents.reset();
    }
  }
}

}  // namespace ferrule
