#include "kernels/elementwise.h"

#include <algorithm>

#include "kernels/internal/primitives.h"
#include "support/integers.h"

namespace ferrule::kernels {

void activate(const Kernels& kernels, Team& team, const Activation& activation, const float* input,
              int64_t count, float* output) {
  constexpr int64_t kPiece = 64;  // Whole vectors and cache lines.
  team.for_range(ceil_div(count, kPiece), kPiece, [&](int64_t begin, int64_t end) {
    const int64_t first = begin * kPiece;
    kernels.simd.activate(activation, input + first, std::min(end * kPiece, count) - first,
                          output + first);
  });
}

}  // namespace ferrule::kernels
