#pragma once

// Attention for one query of each head in a group. Keys and values are taken a few at a time, so
// that only the first head reads them from memory.

#include "kernels/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace ferrule::kernels::FERRULE_ISA {

/// The keys in a batch. Their sums, one vector each, and a query take 9 registers.
inline constexpr int kKeysAtOnce = 8;

/// How many rows ahead of the one at hand are asked for. With heads of 64 that is 4 KiB.
inline constexpr int kRowsAhead = 16;

/// Asks for a head's share of the rows that come `kRowsAhead` after the `count` from `first` on.
HWY_INLINE void prefetch_rows(const SharedKeys& shared, int64_t head, int64_t first,
                              int64_t count) {
  const int64_t end = std::min(first + kRowsAhead + count, shared.count);
  for (int64_t row = first + kRowsAhead + head; row < end; row += shared.heads) {
    for (int64_t column = 0; column < shared.size; column += kLineFloats) {
      __builtin_prefetch(shared.rows + row * shared.row_stride + column);
    }
  }
}

/// Stores `scale` times the sum of the lanes of each of four vectors.
HWY_INLINE void store_four_totals(const Vector* sums, float scale, float* totals) {
#if HWY_TARGET == HWY_SCALAR
  for (int index = 0; index < 4; ++index) {
    totals[index] = sum_of_lanes(sums[index]) * scale;
  }
#else
  // Interleaving works within each 128 bits, and leaves the four totals of each side by side.
  const auto fold = [](Vector a, Vector b) FERRULE_LAMBDA {
    return hn::Add(hn::InterleaveLower(kFloats, a, b), hn::InterleaveUpper(kFloats, a, b));
  };
  float quarters[kLanes];
  store(fold(fold(sums[0], sums[2]), fold(sums[1], sums[3])), quarters);
  const hn::FixedTag<float, 4> four;
  auto total = hn::LoadU(four, quarters);
  FERRULE_UNROLL
  for (int lane = 4; lane < kLanes; lane += 4) {
    total = hn::Add(total, hn::LoadU(four, quarters + lane));
  }
  hn::StoreU(hn::Mul(total, hn::Set(four, scale)), four, totals);
#endif
}

inline void score_keys(const SharedKeys& keys, const float* queries, int64_t query_stride,
                       float scale) {
  for (int64_t first = 0; first < keys.count; first += kKeysAtOnce) {
    const float* rows[kKeysAtOnce];
    FERRULE_UNROLL
    for (int key = 0; key < kKeysAtOnce; ++key) {  // The last key stands in for those after it.
      rows[key] = keys.rows + std::min(first + key, keys.count - 1) * keys.row_stride;
    }
    for (int64_t head = 0; head < keys.heads; ++head) {
      prefetch_rows(keys, head, first, kKeysAtOnce);
      Vector sums[kKeysAtOnce];
      FERRULE_UNROLL
      for (Vector& sum : sums) {
        sum = zeros();
      }
      for_each_vector(keys.size, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
        const Vector query = lanes.load(queries + head * query_stride + i);
        FERRULE_UNROLL
        for (int key = 0; key < kKeysAtOnce; ++key) {
          sums[key] = hn::MulAdd(query, lanes.load(rows[key] + i), sums[key]);
        }
      });
      FERRULE_UNROLL
      for (int key = 0; key < kKeysAtOnce; key += 4) {
        store_four_totals(sums + key, scale, keys.scores + head * keys.score_stride + first + key);
      }
    }
  }
}

/// Adds `count` weighted rows of kVectors vectors to the output.
template <int kVectors, typename Lanes>
HWY_INLINE void add_weighted_rows(const float* rows, int64_t stride, const float* weights,
                                  int64_t count, Lanes lanes, float* output) {
  Vector sums[kVectors];
  FERRULE_UNROLL
  for (int64_t v = 0; v < kVectors; ++v) {
    sums[v] = lanes.load(output + v * kLanes);
  }
  for (int64_t row = 0; row < count; ++row, rows += stride) {
    FERRULE_UNROLL
    for (int64_t v = 0; v < kVectors; ++v) {
      sums[v] = hn::MulAdd(splat(weights[row]), lanes.load(rows + v * kLanes), sums[v]);
    }
  }
  FERRULE_UNROLL
  for (int64_t v = 0; v < kVectors; ++v) {
    lanes.store(sums[v], output + v * kLanes);
  }
}

inline void mix_values(const SharedKeys& values, float* outputs, int64_t output_stride) {
  // Enough sums that none waits for its last multiply-add, and no more than a head of 64 fills.
  constexpr int kVectors = std::min(8, 64 / kLanes);
  constexpr int64_t kColumns = int64_t{kVectors} * kLanes;
  constexpr int64_t kRows = 16;
  for (int64_t head = 0; head < values.heads; ++head) {
    std::fill_n(outputs + head * output_stride, values.size, 0.0F);
  }
  for (int64_t first = 0; first < values.count; first += kRows) {
    const int64_t count = std::min(kRows, values.count - first);
    const float* rows = values.rows + first * values.row_stride;
    for (int64_t head = 0; head < values.heads; ++head) {
      prefetch_rows(values, head, first, kRows);
      const float* weights = values.scores + head * values.score_stride + first;
      float* output = outputs + head * output_stride;
      int64_t done = 0;
      for (; done + kColumns <= values.size; done += kColumns) {
        add_weighted_rows<kVectors>(rows + done, values.row_stride, weights, count, AllLanes{},
                                    output + done);
      }
      for_each_vector(values.size - done, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
        add_weighted_rows<1>(rows + done + i, values.row_stride, weights, count, lanes,
                             output + done + i);
      });
    }
  }
}

}  // namespace ferrule::kernels::FERRULE_ISA
HWY_AFTER_NAMESPACE();
