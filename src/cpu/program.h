#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "cpu/kernel.h"
#include "provider/provider.h"

namespace ferrule::cpu {

/// A compiled partition: steps that read and write numbered slots.
struct Program final : Executable {
  static constexpr size_t kNoSlot = SIZE_MAX;

  /// A value in one layout. Its memory is the caller's, a weight's or else the arena's.
  struct Slot {
    Operand operand;
    Tensor weight;
  };

  struct Instruction {
    Step step;
    std::vector<size_t> inputs;  ///< A slot for each of the step's, or `kNoSlot`.
    std::vector<size_t> outputs;
    /// Rises along the list. Instructions of one wave may run at the same time.
    size_t wave = 0;
  };

  std::vector<Slot> slots;
  std::vector<Instruction> instructions;
  std::vector<size_t> inputs;  ///< A slot for each of the partition's.
  std::vector<size_t> outputs;
  int most_branches = 1;  ///< How many instructions may run at once.

  std::unique_ptr<Instance> bind(const Sizes& sizes, Team& team) const override;
};

}  // namespace ferrule::cpu
