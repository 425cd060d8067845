#include "cpu/waves.h"

#include <algorithm>
#include <functional>
#include <span>

namespace ferrule::cpu {

void arrange_in_waves(Program& program) {
  // Each instruction goes as late as it can, so that its result takes memory for the least time.
  // So waves are counted back from the end, and a slot must be ready before its earliest reader.
  std::vector<size_t> ready_by(program.slots.size(), program.instructions.size());
  for (size_t index = program.instructions.size(); index-- > 0;) {
    Program::Instruction& instruction = program.instructions[index];
    instruction.wave = program.instructions.size();
    for (const size_t slot : instruction.outputs) {
      if (slot != Program::kNoSlot) {
        instruction.wave = std::min(instruction.wave, ready_by[slot]);
      }
    }
    for (const size_t slot : instruction.inputs) {
      if (slot != Program::kNoSlot) {
        ready_by[slot] = std::min(ready_by[slot], instruction.wave - 1);
      }
    }
  }
  std::stable_sort(program.instructions.begin(), program.instructions.end(),
                   [](const auto& one, const auto& other) { return one.wave < other.wave; });
}

std::vector<size_t> side_by_side(std::vector<Workload> wave, int threads) {
  // Less than this takes about as long as handing it to another thread.
  constexpr double kLeastShared = 64 << 10;
  // The longest may take this much more than an even share, while the other threads wait for it.
  constexpr double kMostImbalance = 1.25;

  std::ranges::sort(wave, std::greater(), &Workload::cost);
  double total = 0;
  for (const Workload& workload : wave) {
    total += workload.cost;
  }
  for (size_t first = 0; first + 1 < wave.size() && threads > 1; ++first) {
    const double lanes = static_cast<double>(std::min<size_t>(threads, wave.size() - first));
    if (total >= kLeastShared && wave[first].cost <= kMostImbalance * total / lanes) {
      std::vector<size_t> chosen;
      for (const Workload& workload : std::span(wave).subspan(first)) {
        chosen.push_back(workload.instruction);
      }
      return chosen;
    }
    total -= wave[first].cost;
  }
  return {};
}

}  // namespace ferrule::cpu
