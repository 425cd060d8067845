#include "plan/lowering.h"

#include <algorithm>
#include <cmath>

#include "common/failure.h"
#include "plan/node.h"

namespace ferrule::gpu {
namespace {

bool takes_matrix_at(std::string_view op, size_t position) {
  const bool multiplies = op == "MatMul" || op == "Gemm" || op == "Conv" || op == "ConvTranspose";
  return multiplies ? position == 1 : op == "Gather" && position == 0;
}

bool fits_float16(const HostValue& value) {
  const std::span numbers(static_cast<const float*>(value.data), value.bytes / sizeof(float));
  return value.element_type == FERRULE_FLOAT32 &&
         std::ranges::all_of(numbers, [](float number) { return std::abs(number) <= 65504; });
}

}  // namespace

Lowering::Lowering(const ferrule_graph& graph, const Target& target,
                   Lower (*find)(std::string_view op))
    : graph_(graph), target_(target), find_(find), uses_(graph.value_count) {
  for (const HostNode* node : std::span(graph.nodes, graph.node_count)) {
    for (size_t position = 0; position < node->input_count; ++position) {
      if (const size_t value = node->inputs[position]; value != FERRULE_NO_VALUE) {
        ++uses_[value].readers;
        uses_[value].is_only_a_matrix &= takes_matrix_at(node->op, position);
      }
    }
  }
  for (size_t position = 0; position < graph.input_count; ++position) {
    uses_[graph.inputs[position]].input = position;
  }
  for (size_t position = 0; position < graph.output_count; ++position) {
    uses_[graph.outputs[position]].output = position;
  }
}

void Lowering::start() {
  operands_.clear();
  outputs_.clear();
  planner_.emplace(target_);
}

Plan Lowering::lower_graph() {
  start();
  is_trial_ = false;
  for (const HostNode* node : std::span(graph_.nodes, graph_.node_count)) {
    try {
      lower(*node);
    } catch (const Failure& failure) {
      throw Failure(failure.code(), "{}: {}", node->label, failure.what());
    }
  }
  return planner_->take_plan();
}

std::optional<std::string> Lowering::try_alone(const HostNode& node) {
  start();
  is_trial_ = true;
  try {
    lower(node);
    return std::nullopt;
  } catch (const Failure& failure) {
    return failure.what();
  }
}

void Lowering::lower(const HostNode& host_node) {
  const Lower rule = find_(host_node.op);
  decline_unless(rule != nullptr, "it has no kernel for the operator");
  const Node node(*this, host_node);
  // The host gives no rank to the result of a node whose inputs do not suit it, as may happen in a
  // branch that is never taken. After this, a rule may count on all that the host checks.
  for (size_t output = 0; output < node.output_count(); ++output) {
    if (node.has_output(output)) {
      node.shape(output);
    }
  }
  rule(node);
  node.attributes().require_all_read();
  for (const size_t value : outputs_of(host_node)) {
    decline_unless(value == FERRULE_NO_VALUE || operands_.contains(value),
                   "it does not make the operator's optional outputs");
  }
}

Shape Lowering::shape(size_t value) {
  const HostValue& described = *graph_.values[value];
  decline_unless(described.rank >= 0, "the rank of a tensor is not known before it runs");
  Shape sizes;
  for (int64_t axis = 0; axis < described.rank; ++axis) {
    const Size late([=](const Binding& binding) { return binding[value].shape[axis]; });
    sizes.push_back(described.shape[axis] >= 0
                        ? Size(described.shape[axis])
                        : symbols_.try_emplace(described.symbols[axis], late).first->second);
  }
  return sizes;
}

Operand Lowering::operand(size_t value) {
  const auto found = operands_.find(value);
  return found != operands_.end() ? found->second
                                  : operands_.emplace(value, load(value)).first->second;
}

Operand Lowering::load(size_t value) {
  const HostValue& described = *graph_.values[value];
  const Element element = described.element_type;
  const Shape sizes = shape(value);
  Slot slot{Slot::kInput, uses_[value].input.value_or(0), element, count_of(sizes)};
  if (described.data != nullptr) {
    if (slot.count.is(1)) {
      return repeated(planner(), described, sizes);
    }
    const bool narrows = target_.narrows_weights && uses_[value].is_only_a_matrix &&
                         described.rank >= 2 && fits_float16(described);
    slot = {Slot::kWeight, value, narrows ? FERRULE_FLOAT16 : element, slot.count};
  }
  return {element, sizes, planner().add_slot(slot)};
}

Memory Lowering::output_memory(size_t value) {
  if (!outputs_.contains(value)) {
    outputs_.emplace(
        value, planner().add_slot({Slot::kOutput, uses_[value].output.value_or(0),
                                   graph_.values[value]->element_type, count_of(shape(value))}));
  }
  return outputs_.at(value);
}

Memory Lowering::memory_for(size_t value) {
  const Element element = graph_.values[value]->element_type;
  return uses_[value].output && widened(element) == element
             ? output_memory(value)
             : planner().scratch(widened(element), count_of(shape(value)));
}

void Lowering::define(size_t value, const Operand& operand) {
  operands_.emplace(value, operand);
  if (uses_[value].output || is_trial_) {
    const Memory memory = output_memory(value);
    if (operand.memory() == nullptr || operand.memory()->use.slot != memory.use.slot) {
      planner().store(operand, memory);
    }
  } else if (uses_[value].readers > 1) {
    planner().settle(operand);
  }
}

}  // namespace ferrule::gpu
