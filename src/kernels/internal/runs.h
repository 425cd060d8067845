#pragma once

#include <algorithm>
#include <cstdint>

#include "base/team.h"
#include "support/function_ref.h"
#include "support/integers.h"

namespace ferrule::kernels {

/// Calls `body(first, count)` on runs of whole vectors and cache lines that cover `size` elements.
inline void for_each_run(Team& team, int64_t size, FunctionRef<void(int64_t, int64_t)> body) {
  constexpr int64_t kPiece = 64;
  team.for_range(ceil_div(size, kPiece), kPiece, [&](int64_t begin, int64_t end) {
    body(begin * kPiece, std::min(end * kPiece, size) - begin * kPiece);
  });
}

}  // namespace ferrule::kernels
