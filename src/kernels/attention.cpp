#include "kernels/attention.h"

#include <algorithm>
#include <utility>

#include "kernels/internal/attention_methods.h"

namespace ferrule::kernels {

namespace {

/// Whether the single queries of a whole batch read the same keys, as beams do those of a source.
bool batch_shares_keys(const Attention& problem) {
  return problem.queries == 1 && problem.batch > 1 && problem.heads == problem.key_heads &&
         problem.key.batch_stride == 0 && problem.value.batch_stride == 0 &&
         problem.key_lengths == nullptr;
}

/// The batch becomes a group of heads, for which the keys are read once.
Attention with_batch_as_group(Attention problem) {
  std::swap(problem.batch, problem.heads);
  problem.key_heads = 1;
  for (auto* view : {&problem.query, &problem.key, &problem.value, &problem.mask}) {
    std::swap(view->batch_stride, view->head_stride);
  }
  std::swap(problem.output.batch_stride, problem.output.head_stride);
  return problem;
}

}  // namespace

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
  if (batch_shares_keys(problem)) {
    return single_query_scratch_bytes(with_batch_as_group(problem), threads);
  }
  return problem.queries == 1 ? single_query_scratch_bytes(problem, threads)
                              : tiled_attention_scratch_bytes(kernels.simd, problem, threads);
}

void attend(const Kernels& kernels, Team& team, const Attention& problem, std::byte* scratch) {
  if (problem.batch * problem.heads * problem.queries * problem.value_size == 0) {
    return;
  }
  const auto method = problem.queries == 1 ? attend_single_query : attend_in_tiles;
  method(kernels.simd, team, batch_shares_keys(problem) ? with_batch_as_group(problem) : problem,
         scratch);
}

}  // namespace ferrule::kernels
