#include "kernels/elementwise.h"

#include "kernels/internal/primitives.h"
#include "kernels/internal/runs.h"

namespace ferrule::kernels {

void activate(const Kernels& kernels, Team& team, const Activation& activation, const float* input,
              int64_t count, float* output) {
  for_each_run(team, count, [&](int64_t first, int64_t length) {
    kernels.simd.activate(activation, input + first, length, output + first);
  });
}

}  // namespace ferrule::kernels
