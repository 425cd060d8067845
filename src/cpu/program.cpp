#include "cpu/program.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/error.h"
#include "base/memory.h"
#include "base/system.h"
#include "cpu/memory_plan.h"
#include "cpu/waves.h"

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

double cost_of(const Step& step, const Sizes& sizes) {
  double cost = 0;
  for (const Node* node : step.nodes) {
    cost += step.moves_data ? 0 : sizes.flops(*node);
  }
  for (const auto* operands : {&step.inputs, &step.outputs}) {
    for (const Operand& operand : *operands) {
      cost += operand.value != nullptr ? element_count(sizes.shape(operand.value)) : 0;
    }
  }
  return cost;
}

/// The shapes of an instruction's operands.
class StoredShapes {
 public:
  StoredShapes(const Program::Instruction& instruction, std::span<const Shape> slot_shapes)
      : inputs_(instruction.inputs.size()) {
    shapes_.reserve(inputs_ + instruction.outputs.size());
    for (const auto* slots : {&instruction.inputs, &instruction.outputs}) {
      for (const size_t slot : *slots) {
        shapes_.push_back(slot != Program::kNoSlot ? slot_shapes[slot] : Shape());
      }
    }
  }

  Geometry geometry(int threads, int64_t output_stride = 0) const {
    const std::span<const Shape> all = shapes_;
    return {all.first(inputs_), all.subspan(inputs_), threads, output_stride};
  }

 private:
  size_t inputs_;
  std::vector<Shape> shapes_;
};

/// A flat list of routines, and where each operand is. Running it allocates nothing.
class BoundProgram final : public Instance {
 public:
  BoundProgram(const Program& program, const Sizes& sizes, int threads) : program_(program) {
    std::vector<Shape> shapes;
    shapes.reserve(program.slots.size());
    for (const Program::Slot& slot : program.slots) {
      shapes.push_back(slot.operand.layout.stored_shape(sizes.shape(slot.operand.value)));
    }
    const std::vector<Inset> insets =
        find_insets(program, shapes, [&](const Program::Instruction& instruction) {
          const StoredShapes operands(instruction, shapes);
          return instruction.step.kernel->is_view(operands.geometry(threads));
        });
    std::vector<Demand> demands;
    for (const Program::Instruction& instruction : program.instructions) {
      check_assumptions(instruction.step, sizes);
      const size_t first = instruction.outputs[0];
      demands.push_back(bind_instruction(instruction, shapes, threads,
                                         first != Program::kNoSlot ? insets[first].stride : 0));
    }
    memory_ = plan_memory(program, shapes, demands, insets);
    for (size_t index = 0; index < demands.size(); ++index) {
      const Program::Instruction& instruction = program.instructions[index];
      const auto is_inset = [&](size_t slot) { return bool{insets[slot]}; };
      const bool is_done =
          instruction.step.joins_along
              ? std::ranges::all_of(instruction.inputs, is_inset)
              : demands[index].is_view &&
                    memory_.slots[instruction.inputs[0]] == memory_.slots[instruction.outputs[0]];
      if (is_done) {
        routines_[index] = nullptr;
      }
    }
    plan_turns(sizes, std::min(threads, program.most_branches));
    for (Entry& entry : entries_) {
      lay_out(entry);
    }
  }

  size_t scratch_bytes() const override { return memory_.arena_bytes; }

  void run(const Launch& launch) override {
    point_at_operands(launch);
    std::span<Entry> rest = entries_;
    for (const size_t size : turn_sizes_) {
      const std::span<Entry> turn = rest.first(size);
      rest = rest.subspan(size);
      if (!rest.empty()) {
        prefetch(rest[0].routine);
      }
      if (size == 1) {
        run_entry(turn[0], launch, launch.team);
      } else {
        run_side_by_side(turn, launch);
      }
      if (launch.observer != nullptr) {
        for (const Entry& entry : turn) {
          const Step& step = program_.instructions[entry.instruction].step;
          launch.observer->on_step(
              {step.nodes, step.moves_data, step.name, entry.begin, entry.end});
        }
      }
    }
  }

 private:
  /// An instruction that has work to do, and when it last did it. Kernels flush the caches, so all
  /// that a run needs of it is here.
  struct Entry {
    size_t instruction;
    Routine* routine = nullptr;
    size_t first_pointer = 0;
    uint32_t inputs = 0;
    uint32_t outputs = 0;
    size_t scratch_offset = 0;
    int64_t begin = 0;
    int64_t end = 0;
  };

  /// An operand whose address may change from run to run.
  struct Moving {
    size_t pointer;
    Place place;
  };

  static void prefetch(const Routine* routine) {
    constexpr size_t kTypicalLines = 3;
    for (size_t line = 0; line < kTypicalLines; ++line) {
      __builtin_prefetch(reinterpret_cast<const std::byte*>(routine) + line * kAlignment);
    }
  }

  void plan_turns(const Sizes& sizes, int lanes) {
    const std::vector<Program::Instruction>& instructions = program_.instructions;
    std::vector<bool> is_planned(instructions.size());
    for (size_t begin = 0, end = 0; begin < instructions.size(); begin = end) {
      std::vector<Workload> wave;
      for (; end < instructions.size() && instructions[end].wave == instructions[begin].wave;
           ++end) {
        if (lanes > 1 && routines_[end] != nullptr) {
          wave.push_back({end, cost_of(instructions[end].step, sizes)});
        }
      }
      if (const std::vector<size_t> together = side_by_side(std::move(wave), lanes);
          !together.empty()) {
        turn_sizes_.push_back(together.size());
        for (const size_t index : together) {
          entries_.push_back({index});
          is_planned[index] = true;
        }
      }
      for (size_t index = begin; index < end; ++index) {
        if (routines_[index] != nullptr && !is_planned[index]) {
          turn_sizes_.push_back(1);
          entries_.push_back({index});
        }
      }
    }
  }

  void run_entry(Entry& entry, const Launch& launch, Team& team) {
    team.check_cancelled();
    entry.begin = launch.observer != nullptr ? now_nanoseconds() : 0;
    try {
      const auto operands = std::span(pointers_).subspan(entry.first_pointer);
      entry.routine->run({operands.first(entry.inputs),
                          operands.subspan(entry.inputs, entry.outputs),
                          launch.scratch + entry.scratch_offset, team});
    } catch (const Error& error) {
      throw error.within(to_string(*program_.instructions[entry.instruction].step.nodes.front()));
    }
    entry.end = launch.observer != nullptr ? now_nanoseconds() : 0;
  }

  /// Splits the team into lanes, each of which takes the next entry when it is free.
  void run_side_by_side(std::span<Entry> turn, const Launch& launch) {
    const int threads = launch.team.size();
    const auto lanes = std::min<int64_t>({std::ssize(turn), program_.most_branches, threads});
    std::atomic<size_t> next = 0;
    launch.team.for_each(lanes, [&](int64_t lane, int /*seat*/) {
      Team part(launch.team, static_cast<int>((threads + lanes - 1 - lane) / lanes));
      for (size_t index = next++; index < turn.size(); index = next++) {
        run_entry(turn[index], launch, part);
      }
    });
  }

  Demand bind_instruction(const Program::Instruction& instruction, std::span<const Shape> shapes,
                          int threads, int64_t output_stride) {
    const auto has_elements = [&](size_t slot) {
      return slot != Program::kNoSlot && element_count(shapes[slot]) > 0;
    };
    if (std::ranges::none_of(instruction.outputs, has_elements)) {
      routines_.emplace_back();
      return {};
    }
    const StoredShapes operands(instruction, shapes);
    const Geometry geometry = operands.geometry(threads, output_stride);
    const Kernel& kernel = *instruction.step.kernel;
    return {kernel.is_view(geometry),
            routines_.emplace_back(kernel.bind(geometry))->scratch_bytes()};
  }

  void lay_out(Entry& entry) {
    const Program::Instruction& instruction = program_.instructions[entry.instruction];
    entry.routine = routines_[entry.instruction].get();
    entry.first_pointer = pointers_.size();
    entry.inputs = instruction.inputs.size();
    entry.outputs = instruction.outputs.size();
    entry.scratch_offset = memory_.scratch_offsets[entry.instruction];
    for (const auto* slots : {&instruction.inputs, &instruction.outputs}) {
      for (const size_t slot : *slots) {
        std::byte*& pointer = pointers_.emplace_back();
        if (slot == Program::kNoSlot) {
          continue;
        }
        if (const Place place = memory_.slots[slot]; place.region == Place::kWeight) {
          pointer = program_.slots[place.index].weight.raw();
        } else {
          moving_.push_back({pointers_.size() - 1, place});
        }
      }
    }
  }

  void point_at_operands(const Launch& launch) {
    for (const auto& [pointer, place] : moving_) {
      std::byte* start = place.region == Place::kArena   ? launch.scratch
                         : place.region == Place::kInput ? launch.inputs[place.index]->raw()
                                                         : launch.outputs[place.index]->raw();
      pointers_[pointer] = start + place.offset;
    }
  }

  const Program& program_;
  std::vector<std::unique_ptr<Routine>> routines_;  // Null where there is nothing to do.
  MemoryPlan memory_;
  std::vector<std::byte*> pointers_;  // The operands of all steps, in this run.
  std::vector<Moving> moving_;
  std::vector<Entry> entries_;      // In running order.
  std::vector<size_t> turn_sizes_;  // How many of them run together, turn by turn.
};

}  // namespace

std::unique_ptr<Instance> Program::bind(const Sizes& sizes, Team& team) const {
  return std::make_unique<BoundProgram>(*this, sizes, team.size());
}

}  // namespace ferrule::cpu
