#include "kernels/attention.h"

#include <algorithm>

#include "kernels/internal/attention_methods.h"

namespace ferrule::kernels {

ScoreRun score_run(const Primitives& simd, const Attention& problem, const ScorePlace& place,
                   float* scores, int64_t count, SoftmaxState& state) {
  if (problem.softcap > 0) {
    simd.combine(Arithmetic::kDivide, {scores}, {&problem.softcap, true}, {1, count, scores});
    simd.activate({Activation::kTanh}, scores, count, scores);
    simd.combine(Arithmetic::kMultiply, {scores}, {&problem.softcap, true}, {1, count, scores});
  }
  const float* mask = problem.mask.data != nullptr
                          ? problem.mask.row(place.batch, place.head, place.query) + place.key
                          : nullptr;
  if (mask != nullptr && problem.replacing_mask) {
    std::transform(scores, scores + count, mask, scores, [&](float score, float added) {
      return added <= *problem.replacing_mask ? 0 : score;
    });
  }
  return {scores, mask, count, &state};
}

size_t attention_scratch_bytes(const Kernels& kernels, const Attention& problem, int threads) {
  return problem.queries == 1 ? single_query_scratch_bytes(problem, threads)
                              : tiled_attention_scratch_bytes(kernels.simd, problem, threads);
}

void attend(const Kernels& kernels, Team& team, const Attention& problem, std::byte* scratch) {
  if (problem.batch * problem.heads * problem.queries * problem.value_size == 0) {
    return;
  }
  const auto method = problem.queries == 1 ? attend_single_query : attend_in_tiles;
  method(kernels.simd, team, problem, scratch);
}

}  // namespace ferrule::kernels
