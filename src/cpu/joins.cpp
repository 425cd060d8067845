#include "cpu/joins.h"

namespace ferrule::cpu {
namespace {

struct SlotUse {
  const Program::Instruction* maker = nullptr;
  int reads = 0;
};

std::vector<SlotUse> uses_of_slots(const Program& program) {
  std::vector<SlotUse> uses(program.slots.size());
  for (const Program::Instruction& instruction : program.instructions) {
    for (const size_t slot : instruction.inputs) {
      if (slot != Program::kNoSlot) {
        ++uses[slot].reads;
      }
    }
    for (const size_t slot : instruction.outputs) {
      if (slot != Program::kNoSlot) {
        uses[slot].maker = &instruction;
      }
    }
  }
  for (const size_t slot : program.outputs) {
    ++uses[slot].reads;
  }
  return uses;
}

}  // namespace

std::vector<Inset> find_insets(const Program& program, std::span<const Shape> slot_shapes,
                               FunctionRef<bool(const Program::Instruction&)> is_view) {
  const std::vector<SlotUse> uses = uses_of_slots(program);
  std::vector<Inset> insets(program.slots.size());
  for (const Program::Instruction& join : program.instructions) {
    if (!join.step.joins_along) {
      continue;
    }
    const size_t axis = *join.step.joins_along;
    const size_t whole = join.outputs[0];
    const AxisSplit split = split_at(slot_shapes[whole], axis);
    const size_t width = element_size(program.slots[whole].operand.value->type.element);
    const bool is_last_axis = axis + 1 == slot_shapes[whole].size();
    size_t offset = 0;
    for (const size_t part : join.inputs) {
      const auto [maker, reads] = uses[part];
      if (maker != nullptr && reads == 1 && !is_view(*maker)) {
        if (split.outer == 1) {
          insets[part] = {whole, offset};
        } else if (is_last_axis && maker->outputs[0] == part &&
                   maker->step.kernel->takes_output_stride()) {
          insets[part] = {whole, offset, split.length};
        }
      }
      offset += slot_shapes[part][axis] * split.inner * width;
    }
  }
  return insets;
}

}  // namespace ferrule::cpu
