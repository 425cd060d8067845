#include "cpu/program.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/system.h"
#include "cpu/memory_plan.h"

namespace ferrule::cpu {
namespace {

void check_assumptions(const Step& step, const Sizes& sizes) {
  for (const Value* value : step.same_shape) {
    if (sizes.shape(value) != sizes.shape(step.same_shape[0])) {
      fail(ErrorCode::kFailed, "{}: shapes {} and {} were wrongly inferred to be equal",
           *step.nodes.front(), sizes.shape(value), sizes.shape(step.same_shape[0]));
    }
  }
}

/// A flat list of routines, and where each operand is. Running it allocates nothing.
class BoundProgram final : public Instance {
 public:
  BoundProgram(const Program& program, const Sizes& sizes, int threads) : program_(program) {
    std::vector<Shape> shapes;
    shapes.reserve(program.slots.size());
    for (const Program::Slot& slot : program.slots) {
      shapes.push_back(slot.operand.layout.stored_shape(sizes.shape(slot.operand.value)));
    }
    std::vector<Demand> demands;
    for (const Program::Instruction& instruction : program.instructions) {
      check_assumptions(instruction.step, sizes);
      demands.push_back(bind_instruction(instruction, shapes, threads));
    }
    memory_ = plan_memory(program, shapes, demands);
    for (size_t index = 0; index < demands.size(); ++index) {
      const Program::Instruction& instruction = program.instructions[index];
      if (demands[index].is_view &&
          memory_.slots[instruction.inputs[0]] == memory_.slots[instruction.outputs[0]]) {
        routines_[index] = nullptr;
      }
      pointers_.resize(
          std::max(pointers_.size(), instruction.inputs.size() + instruction.outputs.size()));
    }
  }

  size_t scratch_bytes() const override { return memory_.arena_bytes; }

  void run(const Launch& launch) override {
    for (size_t index = 0; index < routines_.size(); ++index) {
      if (routines_[index] == nullptr) {
        continue;
      }
      const Step& step = program_.instructions[index].step;
      launch.team.check_cancelled();
      const int64_t begin = launch.observer != nullptr ? now_nanoseconds() : 0;
      try {
        routines_[index]->run(call(index, launch));
      } catch (const Error& error) {
        throw error.within(to_string(*step.nodes.front()));
      }
      if (launch.observer != nullptr) {
        launch.observer->on_step(
            {step.nodes, step.moves_data, step.name, begin, now_nanoseconds()});
      }
    }
  }

 private:
  Demand bind_instruction(const Program::Instruction& instruction, std::span<const Shape> shapes,
                          int threads) {
    std::vector<Shape> operands;
    operands.reserve(instruction.inputs.size() + instruction.outputs.size());
    for (const size_t slot : instruction.inputs) {
      operands.push_back(slot != Program::kNoSlot ? shapes[slot] : Shape());
    }
    bool has_work = false;
    for (const size_t slot : instruction.outputs) {
      operands.push_back(slot != Program::kNoSlot ? shapes[slot] : Shape());
      has_work |= slot != Program::kNoSlot && element_count(shapes[slot]) > 0;
    }
    if (!has_work) {
      routines_.emplace_back();
      return {};
    }
    const size_t inputs = instruction.inputs.size();
    const Geometry geometry{std::span(operands).first(inputs), std::span(operands).subspan(inputs),
                            threads};
    const Kernel& kernel = *instruction.step.kernel;
    return {kernel.is_view(geometry),
            routines_.emplace_back(kernel.bind(geometry))->scratch_bytes()};
  }

  std::byte* address(size_t slot, const Launch& launch) const {
    if (slot == Program::kNoSlot) {
      return nullptr;
    }
    const Place place = memory_.slots[slot];
    switch (place.region) {
      case Place::kArena: return launch.scratch + place.index;
      case Place::kInput: return launch.inputs[place.index]->raw();
      case Place::kOutput: return launch.outputs[place.index]->raw();
      case Place::kWeight: return program_.slots[place.index].weight.raw();
    }
    return nullptr;
  }

  Call call(size_t index, const Launch& launch) {
    const Program::Instruction& instruction = program_.instructions[index];
    const auto locate = [&](size_t slot) { return address(slot, launch); };
    const auto middle = std::ranges::transform(instruction.inputs, pointers_.begin(), locate).out;
    const auto end = std::ranges::transform(instruction.outputs, middle, locate).out;
    return {{pointers_.begin(), middle},
            {middle, end},
            launch.scratch + memory_.scratch_offsets[index],
            launch.team};
  }

  const Program& program_;
  std::vector<std::unique_ptr<Routine>> routines_;  // Null where there is nothing to do.
  MemoryPlan memory_;
  std::vector<std::byte*> pointers_;  // The operands of the step that is running.
};

}  // namespace

std::unique_ptr<Instance> Program::bind(const Sizes& sizes, Team& team) const {
  return std::make_unique<BoundProgram>(*this, sizes, team.size());
}

}  // namespace ferrule::cpu
