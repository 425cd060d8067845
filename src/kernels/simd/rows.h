#pragma once

#include <cmath>
#include <utility>

#include "kernels/simd/elementwise.h"
#include "kernels/simd/functions.h"
#include "kernels/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace ferrule::kernels::FERRULE_ISA {

/// Folds `term(index, lanes)` over a row, starting from `neutral`. It keeps several partial results
/// so that they do not wait for each other.
template <typename Term, typename Fold>
HWY_INLINE Vector fold_row(int64_t count, Vector neutral, const Term& term, const Fold& fold) {
  constexpr int kChains = 4;
  Vector partial[kChains] = {neutral, neutral, neutral, neutral};
  int64_t first = 0;
  for (; first + kChains * kLanes <= count; first += kChains * kLanes) {
    FERRULE_UNROLL
    for (int chain = 0; chain < kChains; ++chain) {
      partial[chain] = fold(partial[chain], term(first + chain * kLanes, AllLanes{}));
    }
  }
  Vector total = fold(fold(partial[0], partial[1]), fold(partial[2], partial[3]));
  for_each_vector(count - first, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
    total = fold(total, lanes.keep(term(first + i, lanes), neutral));
  });
  return total;
}

template <typename Term>
HWY_INLINE float sum_row(int64_t count, const Term& term) {
  return sum_of_lanes(fold_row(count, zeros(), term,
                               [](Vector a, Vector b) FERRULE_LAMBDA { return hn::Add(a, b); }));
}

/// The largest of a row and `floor`. With a NaN in the row it is any of its values.
HWY_INLINE float max_row(const float* input, int64_t count, float floor) {
  const Vector largest = fold_row(
      count, splat(floor),
      [&](int64_t i, auto lanes) FERRULE_LAMBDA { return lanes.load(input + i); },
      [](Vector a, Vector b) FERRULE_LAMBDA { return hn::Max(a, b); });
  return hn::GetLane(hn::MaxOfLanes(kFloats, largest));
}

template <typename Lanes, typename Fold>
HWY_INLINE Vector fold_column(const float* input, int64_t stride, int64_t rows, Lanes lanes,
                              Vector neutral, const Fold& fold) {
  Vector even = neutral;
  Vector odd = rows % 2 != 0 ? lanes.load(input + (rows - 1) * stride) : neutral;
  for (int64_t row = 0; row + 1 < rows; row += 2) {
    even = fold(even, lanes.load(input + row * stride));
    odd = fold(odd, lanes.load(input + (row + 1) * stride));
  }
  return fold(even, odd);
}

inline void fold_columns(bool takes_max, const float* input, int64_t stride, int64_t rows,
                         int64_t columns, float* output) {
  const auto add = [](Vector a, Vector b) FERRULE_LAMBDA { return hn::Add(a, b); };
  const auto larger = [](Vector a, Vector b) FERRULE_LAMBDA { return larger_or_nan(a, b); };
  const auto element = [&](int64_t i, auto lanes) FERRULE_LAMBDA { return lanes.load(input + i); };
  if (stride > 1) {
    for_each_vector(columns, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
      lanes.store(takes_max ? fold_column(input + i, stride, rows, lanes, splat(-kInfinity), larger)
                            : fold_column(input + i, stride, rows, lanes, zeros(), add),
                  output + i);
    });
  } else if (takes_max) {
    const Vector largest = fold_row(rows, splat(-kInfinity), element, larger);
    *output = hn::AllFalse(kFloats, hn::IsNaN(largest))
                  ? hn::GetLane(hn::MaxOfLanes(kFloats, largest))
                  : std::numeric_limits<float>::quiet_NaN();
  } else {
    *output = sum_row(rows, element);
  }
}

/// Stores exp(input - max), and returns its sum.
HWY_INLINE float exponentiate_row(const float* input, int64_t count, float max, float* output) {
  const auto weight = [&](Vector score)
                          FERRULE_LAMBDA { return exp_of_nonpositive(hn::Sub(score, splat(max))); };
  // The exponential is a long chain of dependent steps, so two run side by side.
  Vector sum = zeros();
  int64_t done = 0;
  for (; done + 2 * kLanes <= count; done += 2 * kLanes) {
    const Vector first = weight(load(input + done));
    const Vector second = weight(load(input + done + kLanes));
    store(first, output + done);
    store(second, output + done + kLanes);
    sum = hn::Add(sum, hn::Add(first, second));
  }
  for_each_vector(count - done, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
    const Vector value = weight(lanes.load(input + done + i));
    lanes.store(value, output + done + i);
    sum = hn::Add(sum, lanes.keep(value, zeros()));
  });
  return sum_of_lanes(sum);
}

inline void softmax(const float* input, int64_t count, float* output) {
  const float max = max_row(input, count, -kInfinity);
  const Vector factor = splat(1 / exponentiate_row(input, count, max, output));
  for_each_vector(count, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
    lanes.store(hn::Mul(lanes.load(output + i), factor), output + i);
  });
}

inline void log_softmax(const float* input, int64_t count, float* output) {
  const Vector max = splat(max_row(input, count, -kInfinity));
  const auto lowered = [&](int64_t i, auto lanes)
                           FERRULE_LAMBDA { return hn::Sub(lanes.load(input + i), max); };
  // The ones that the largest elements give are summed apart, or they would swallow small terms.
  const float ones = sum_row(count, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
    return hn::IfThenElseZero(hn::Eq(lowered(i, lanes), zeros()), splat(1));
  });
  const float rest = sum_row(count, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
    const Vector value = lowered(i, lanes);
    return hn::IfThenZeroElse(hn::Eq(value, zeros()), exp_of_nonpositive(value));
  });
  const Vector logarithm = splat(std::log1p(ones - 1 + rest));
  for_each_vector(count, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
    lanes.store(hn::Sub(lowered(i, lanes), logarithm), output + i);
  });
}

HWY_INLINE void add_mask(float* scores, const float* mask, int64_t count) {
  for_each_vector(count, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
    lanes.store(hn::Add(lanes.load(scores + i), lanes.load(mask + i)), scores + i);
  });
}

/// Each pass over a short row waits for the one before it, so each takes all the rows in turn.
inline void softmax_steps(std::span<const ScoreRun> runs, float* factors) {
  // Scores that are all -infinity so far weigh nothing: a later block may hold finite ones.
  const auto origin_of = [](float max) { return max == -kInfinity ? 0 : max; };
  for (size_t index = 0; index < runs.size(); ++index) {
    const auto [scores, mask, count, state] = runs[index];
    if (mask != nullptr) {
      add_mask(scores, mask, count);
    }
    const float max = max_row(scores, count, state->max);
    factors[index] = std::exchange(state->max, max) - origin_of(max);
  }
  for_each_vector(std::ssize(runs), [&](int64_t i, auto lanes) FERRULE_LAMBDA {
    lanes.store(exp_of_nonpositive(lanes.load(factors + i)), factors + i);
  });
  for (size_t index = 0; index < runs.size(); ++index) {
    const auto [scores, mask, count, state] = runs[index];
    state->sum = state->sum * factors[index] +
                 exponentiate_row(scores, count, origin_of(state->max), scores);
  }
}

inline void normalize(const float* input, int64_t count, bool centre, float epsilon,
                      const float* scale, const float* bias, float* output) {
  // A float cannot hold a large mean as exactly as a small spread needs. So the mean is in two
  // parts: a rough one, and the mean of what that leaves.
  Vector rough_mean = zeros();
  Vector fine_mean = zeros();
  const auto deviation = [&](int64_t i, auto lanes) FERRULE_LAMBDA {
    return hn::Sub(hn::Sub(lanes.load(input + i), rough_mean), fine_mean);
  };
  const auto length = static_cast<float>(count);
  if (centre) {
    rough_mean = splat(sum_row(count, deviation) / length);
    fine_mean = splat(sum_row(count, deviation) / length);
  }
  const float squares = sum_row(count, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
    const Vector value = deviation(i, lanes);
    return hn::Mul(value, value);
  });
  const Vector factor = hn::Div(splat(1), hn::Sqrt(splat(squares / length + epsilon)));
  for_each_vector(count, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
    Vector value = hn::Mul(deviation(i, lanes), factor);
    if (scale != nullptr) {
      value = hn::Mul(value, lanes.load(scale + i));
    }
    if (bias != nullptr) {
      value = hn::Add(value, lanes.load(bias + i));
    }
    lanes.store(value, output + i);
  });
}

}  // namespace ferrule::kernels::FERRULE_ISA
HWY_AFTER_NAMESPACE();
