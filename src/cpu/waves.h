#pragma once

#include <cstddef>
#include <vector>

#include "cpu/program.h"

// Running independent branches of a graph at the same time.

namespace ferrule::cpu {

/// Groups instructions that do not depend on each other into waves, and sorts them by wave.
void arrange_in_waves(Program& program);

/// An instruction, and about how many simple operations it takes.
struct Workload {
  size_t instruction;
  double cost;
};

/// The instructions of a wave that gain by running side by side on `threads`, the longest first.
/// Each of the others does better with all the threads to itself.
std::vector<size_t> side_by_side(std::vector<Workload> wave, int threads);

}  // namespace ferrule::cpu
