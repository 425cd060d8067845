#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "base/cancellation.h"

namespace ferrule {

/// Calls `body(begin, end)` on pieces that cover `count` items in order, and checks for
/// cancellation between them.
template <typename Body>
void in_pieces(int64_t count, const Body& body) {
  for (int64_t begin = 0; begin < count; begin += Checkpoints::kWorkBetweenChecks) {
    if (begin > 0) {
      check_cancelled();
    }
    body(begin, std::min(begin + Checkpoints::kWorkBetweenChecks, count));
  }
}

/// The sum of `term(value)`, in float64. Separate partial sums let the compiler vectorise it.
template <typename T, typename Term>
double sum_of(const T* values, int64_t count, const Term& term) {
  constexpr int64_t kLanes = 8;
  std::array<double, kLanes> lanes{};
  int64_t index = 0;
  Checkpoints checkpoints;
  for (; index + kLanes <= count; index += kLanes) {
    checkpoints.pass(kLanes);
#pragma GCC unroll 8
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      lanes[lane] += term(static_cast<double>(values[index + lane]));
    }
  }
  double sum = 0;
  for (; index < count; ++index) {
    sum += term(static_cast<double>(values[index]));
  }
  for (const double lane : lanes) {
    sum += lane;
  }
  return sum;
}

template <typename T>
double sum_of(const T* values, int64_t count) {
  return sum_of(values, count, [](double value) { return value; });
}

template <typename T>
double sum_of_squares(const T* values, int64_t count, double centre = 0) {
  return sum_of(values, count, [=](double value) { return (value - centre) * (value - centre); });
}

struct Moments {
  double mean;
  double variance;

  double inverse_deviation(double epsilon) const { return 1 / std::sqrt(variance + epsilon); }
};

/// The moments of `runs` runs of `length` values, `stride` apart. The variance has a pass of its
/// own, because E[x²] - E[x]² cancels when the mean is large.
template <typename T>
Moments moments_of(const T* values, int64_t length, int64_t runs = 1, int64_t stride = 0) {
  const auto count = static_cast<double>(length * runs);
  double sum = 0;
  for (int64_t run = 0; run < runs; ++run) {
    sum += sum_of(values + run * stride, length);
  }
  double squares = 0;
  for (int64_t run = 0; run < runs; ++run) {
    squares += sum_of_squares(values + run * stride, length, sum / count);
  }
  return {sum / count, squares / count};
}

}  // namespace ferrule
