#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "cpu/joins.h"
#include "cpu/program.h"

namespace ferrule::cpu {

/// Where a slot's bytes are during a run.
struct Place {
  enum Region { kArena, kInput, kOutput, kWeight };

  Region region = kArena;
  size_t index = 0;   ///< Of the partition's input or output, or the weight's slot.
  size_t offset = 0;  ///< In bytes.

  friend bool operator==(Place, Place) = default;
};

/// What planning needs to know of an instruction once it is bound.
struct Demand {
  bool is_view = false;
  size_t scratch_bytes = 0;
};

struct MemoryPlan {
  std::vector<Place> slots;
  std::vector<size_t> scratch_offsets;  ///< For each instruction.
  size_t arena_bytes = 0;
};

/// Gives every slot a place. A view shares its input's, and so does a step that may overwrite an
/// input that dies there; a chain of those that ends in an output runs in the output's memory.
/// Lifetimes are counted in waves.
MemoryPlan plan_memory(const Program& program, std::span<const Shape> slot_shapes,
                       std::span<const Demand> demands, std::span<const Inset> insets);

}  // namespace ferrule::cpu
