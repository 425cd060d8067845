#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/attention.h"
#include "kernels/internal/primitives.h"

// The two ways to attend, and what they share.

namespace ferrule::kernels {

/// Which keys the queries of one batch entry see. Both bounds rise from query to query.
class Sight {
 public:
  Sight(const Attention& problem, int64_t batch)
      : length_(problem.key_lengths != nullptr
                    ? std::clamp<int64_t>(problem.key_lengths[batch], 0, problem.keys)
                    : problem.keys),
        reach_(problem.causal
                   ? problem.causal_offset + (problem.offset_from_length ? length_ : 0) + 1
                   : length_),
        window_(problem.causal ? problem.window : 0) {}

  int64_t begin(int64_t query) const {
    return window_ > 0 && query + reach_ > window_ ? std::min(query + reach_ - window_, length_)
                                                   : 0;
  }
  int64_t end(int64_t query) const { return std::clamp<int64_t>(query + reach_, 0, length_); }

 private:
  int64_t length_;
  int64_t reach_;  // The end for the first query, were there keys enough.
  int64_t window_;
};

struct ScorePlace {
  int64_t batch;
  int64_t head;
  int64_t query;
  int64_t key;
};

/// Caps a run of scaled scores that starts at `place`, and finds its mask.
ScoreRun score_run(const Primitives& simd, const Attention& problem, const ScorePlace& place,
                   float* scores, int64_t count, SoftmaxState& state);

/// Whether a query whose weights have this sum gives zeros.
inline bool gives_zeros(const Attention& problem, float sum) {
  return (sum == 0 && problem.zero_masked_rows) || (!(sum > 0) && problem.zero_nan_rows);
}

/// For many queries, which repay the packing of keys and values.
size_t tiled_attention_scratch_bytes(const Primitives& simd, const Attention& problem, int threads);
void attend_in_tiles(const Primitives& simd, Team& team, const Attention& problem,
                     std::byte* scratch);

/// For one query, which is bound by memory.
size_t single_query_scratch_bytes(const Attention& problem, int threads);
void attend_single_query(const Primitives& simd, Team& team, const Attention& problem,
                         std::byte* scratch);

}  // namespace ferrule::kernels
