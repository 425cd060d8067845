#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace ferrule {

/// A block of memory that is in use from step `first` to step `last`, both included.
struct Lifetime {
  size_t bytes = 0;
  size_t first = 0;
  size_t last = 0;
};

struct ArenaPlan {
  std::vector<size_t> offsets;  ///< One for each block.
  size_t bytes = 0;
};

/// Places blocks in one arena so that no two that are in use at the same step overlap. Offsets are
/// multiples of `alignment`. The blocks must be sorted by `first`.
ArenaPlan plan_arena(std::span<const Lifetime> blocks, size_t alignment);

}  // namespace ferrule
