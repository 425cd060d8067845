#include "cpu/compiler.h"

#include <algorithm>

#include "base/error.h"
#include "base/format.h"
#include "cpu/steps/steps.h"
#include "cpu/waves.h"

namespace ferrule::cpu {

Compiler::Compiler(Partition partition, Services& services, const kernels::Kernels& simd)
    : partition_(std::move(partition)),
      services_(services),
      simd_(simd),
      members_(partition_.nodes.begin(), partition_.nodes.end()) {
  for (const Value* input : partition_.inputs) {
    program_->inputs.push_back(new_slot({input}));
  }
  for (const Node* node : partition_.nodes) {
    for (const Value* input : node->inputs()) {
      ++reads_left_[input];
    }
  }
}

const Tensor* Compiler::weight(const Value* value) const {
  const auto found = partition_.weights.find(value);
  return found != partition_.weights.end() ? &found->second : nullptr;
}

WeightStore::Block Compiler::packed(const Tensor& weight, std::string_view form, size_t bytes,
                                    FunctionRef<void(float*)> pack) const {
  return services_.weights.packed(weight, text("{} {}", simd_.name, form), bytes, team(),
                                  [&](std::byte* data) { pack(reinterpret_cast<float*>(data)); });
}

const Node* Compiler::sole_reader(const Value* value) const {
  return members_.contains(value->sole_reader()) ? value->sole_reader() : nullptr;
}

Layout Compiler::layout(const Value* value) const {
  const auto found = layouts_.find(value);
  return found != layouts_.end() ? found->second : kPlain;
}

void Compiler::add(Step step) {
  team().check_cancelled();
  Program::Instruction instruction;
  for (const Operand& input : step.inputs) {
    instruction.inputs.push_back(input.value != nullptr ? slot_to_read(input, *step.nodes.front())
                                                        : Program::kNoSlot);
  }
  for (const Operand& output : step.outputs) {
    instruction.outputs.push_back(output.value != nullptr ? new_slot(output) : Program::kNoSlot);
  }
  if (!step.moves_data) {
    for (const Node* node : step.nodes) {
      release_weights(*node);
    }
  }
  instruction.step = std::move(step);
  instruction.wave = program_->instructions.size();
  program_->instructions.push_back(std::move(instruction));
}

std::unique_ptr<Program> Compiler::finish() {
  for (const Value* output : partition_.outputs) {
    program_->outputs.push_back(slot_to_read({output}, *output->producer()));
  }
  program_->most_branches = std::min(services_.most_branches, team().size());
  if (program_->most_branches > 1) {
    arrange_in_waves(*program_);
  }
  return std::move(program_);
}

size_t Compiler::new_slot(Operand operand, Tensor weight) {
  const size_t slot = program_->slots.size();
  program_->slots.push_back({operand, std::move(weight)});
  slots_[{operand.value, operand.layout.channels_last_rank}] = slot;
  layouts_.try_emplace(operand.value, operand.layout);
  return slot;
}

size_t Compiler::slot_to_read(Operand operand, const Node& reader) {
  const std::pair key(operand.value, operand.layout.channels_last_rank);
  if (const auto found = slots_.find(key); found != slots_.end()) {
    return found->second;
  }
  if (const Tensor* data = weight(operand.value); data != nullptr && operand.layout.is_plain()) {
    return new_slot(operand, services_.weights.share(*data, team()));
  }
  // From one channels-last rank to another, the way is through the plain layout.
  const Layout from = operand.layout.is_plain() ? layout(operand.value) : kPlain;
  require(from != operand.layout, "a step reads \"{}\" before any has made it",
          operand.value->name);
  add(change_layout(simd_, reader, {operand.value, from}, operand.layout));
  return slots_.at(key);
}

void Compiler::release_weights(const Node& node) {
  for (const Value* input : node.inputs()) {
    if (--reads_left_[input] == 0) {
      partition_.weights.erase(input);
    }
  }
}

}  // namespace ferrule::cpu
