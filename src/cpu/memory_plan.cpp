#include "cpu/memory_plan.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/memory.h"
#include "support/arena_planner.h"

namespace ferrule::cpu {
namespace {

constexpr size_t kNoSlot = Program::kNoSlot;

/// The last wave that reads a slot, and the step that does so there.
struct LastUse {
  static constexpr size_t kNoSoleStep = SIZE_MAX;

  size_t wave = 0;
  size_t step = kNoSoleStep;

  void extend(LastUse other) {
    if (other.wave > wave) {
      *this = other;
    } else if (other.wave == wave && other.step != step) {
      step = kNoSoleStep;
    }
  }
};

/// Groups slots that share memory under the first of them, their owner.
class Planner {
 public:
  Planner(const Program& program, std::span<const Shape> shapes, std::span<const Demand> demands,
          std::span<const Inset> insets)
      : program_(program),
        shapes_(shapes),
        demands_(demands),
        insets_(insets),
        places_(program.slots.size()),
        owners_(program.slots.size()),
        last_uses_(program.slots.size()) {
    std::iota(owners_.begin(), owners_.end(), 0);
    place_outside_slots();
    find_last_uses();
    for (size_t step = 0; step < demands.size(); ++step) {
      share_memory(step);
    }
  }

  MemoryPlan lay_out() {
    std::vector<Lifetime> blocks;
    std::vector<size_t*> offsets;
    MemoryPlan plan{.scratch_offsets = std::vector<size_t>(demands_.size())};
    std::vector<bool> has_block(places_.size());
    for (size_t step = 0; step < demands_.size(); ++step) {
      const size_t wave = program_.instructions[step].wave;
      for (size_t slot : program_.instructions[step].outputs) {
        size_t last = wave;
        for (; slot != kNoSlot && insets_[slot]; slot = insets_[slot].whole) {
          last = last_uses_[slot].wave;  // A whole lives from its first part until it is joined.
        }
        if (slot != kNoSlot && owners_[slot] == slot && places_[slot].region == Place::kArena &&
            !has_block[slot]) {
          has_block[slot] = true;
          blocks.push_back({bytes(slot), wave, std::max(last, last_uses_[slot].wave)});
          offsets.push_back(&places_[slot].offset);
        }
      }
      blocks.push_back({demands_[step].scratch_bytes, wave, wave});
      offsets.push_back(&plan.scratch_offsets[step]);
    }
    const ArenaPlan arena = plan_arena(blocks, kAlignment);
    for (size_t block = 0; block < blocks.size(); ++block) {
      *offsets[block] = arena.offsets[block];
    }
    for (const size_t owner : owners_) {
      plan.slots.push_back(places_[owner]);
    }
    for (size_t slot = insets_.size(); slot-- > 0;) {  // A whole comes after its parts.
      if (const Inset& inset = insets_[slot]) {
        plan.slots[slot] = plan.slots[inset.whole];
        plan.slots[slot].offset += inset.offset;
      }
    }
    plan.arena_bytes = arena.bytes;
    return plan;
  }

 private:
  size_t width(size_t slot) const {
    return element_size(program_.slots[slot].operand.value->type.element);
  }
  size_t bytes(size_t slot) const { return element_count(shapes_[slot]) * width(slot); }

  void place_outside_slots() {
    for (size_t slot = 0; slot < places_.size(); ++slot) {
      if (program_.slots[slot].weight) {
        places_[slot] = {Place::kWeight, slot};
      }
    }
    for (size_t index = 0; index < program_.inputs.size(); ++index) {
      places_[program_.inputs[index]] = {Place::kInput, index};
    }
    for (size_t index = 0; index < program_.outputs.size(); ++index) {
      places_[program_.outputs[index]] = {Place::kOutput, index};
    }
  }

  void find_last_uses() {
    for (size_t step = 0; step < demands_.size(); ++step) {
      for (const size_t slot : program_.instructions[step].inputs) {
        if (slot != kNoSlot) {
          last_uses_[slot].extend({program_.instructions[step].wave, step});
        }
      }
    }
  }

  /// The owner of an input whose memory the step's first output can take.
  std::optional<size_t> donor(size_t step) const {
    const Program::Instruction& instruction = program_.instructions[step];
    const size_t output = instruction.outputs[0];
    if (demands_[step].is_view) {
      const size_t owner = owners_[instruction.inputs[0]];
      const bool both_outside =
          places_[owner].region != Place::kArena && places_[output].region != Place::kArena;
      return both_outside ? std::nullopt : std::optional(owner);
    }
    for (const size_t input : instruction.inputs) {
      if (input != kNoSlot && width(input) == width(output) && bytes(input) == bytes(output) &&
          may_overwrite(instruction, owners_[input]) && last_uses_[owners_[input]].step == step) {
        return owners_[input];
      }
    }
    return std::nullopt;
  }

  bool may_overwrite(const Program::Instruction& instruction, size_t owner) const {
    for (size_t index = 0; index < instruction.inputs.size(); ++index) {
      const size_t input = instruction.inputs[index];
      const bool allowed = index < 32 && (instruction.step.may_overwrite >> index & 1) != 0;
      if (input != kNoSlot && owners_[input] == owner && !allowed) {
        return false;
      }
    }
    return places_[owner].region == Place::kArena;
  }

  void share_memory(size_t step) {
    const size_t output = program_.instructions[step].outputs[0];
    const std::optional<size_t> owner =
        output != kNoSlot && !insets_[output] ? donor(step) : std::nullopt;
    if (owner) {
      owners_[output] = *owner;
      last_uses_[*owner].extend(last_uses_[output]);
      if (places_[output].region == Place::kOutput) {
        places_[*owner] = places_[output];
      }
    }
  }

  const Program& program_;
  std::span<const Shape> shapes_;
  std::span<const Demand> demands_;
  std::span<const Inset> insets_;
  std::vector<Place> places_;
  std::vector<size_t> owners_;
  std::vector<LastUse> last_uses_;  // For an owner, over all the slots that it has so far.
};

}  // namespace

MemoryPlan plan_memory(const Program& program, std::span<const Shape> slot_shapes,
                       std::span<const Demand> demands, std::span<const Inset> insets) {
  return Planner(program, slot_shapes, demands, insets).lay_out();
}

}  // namespace ferrule::cpu
