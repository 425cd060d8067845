#pragma once

// The ways to fold elements into one value. A fold has a `Total`, which starts as `kEmpty`, takes
// in elements with `add`, and joins another with `merge`.

#include <array>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "base/cancellation.h"
#include "ops/elementwise/scalar.h"

namespace ferrule::folds {

/// What sums and products of `T` are kept in.
template <typename T>
using Wide = std::conditional_t<std::is_floating_point_v<T>, double,
                                std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>;

template <typename T>
struct Sum {
  using Total = Wide<T>;
  static constexpr Total kEmpty = 0;

  static Total merge(Total a, Total b) { return wrapping(a) + wrapping(b); }
  static Total add(Total total, T x) { return merge(total, x); }
};

template <typename T>
struct Product {
  using Total = Wide<T>;
  static constexpr Total kEmpty = 1;

  static Total merge(Total a, Total b) { return wrapping(a) * wrapping(b); }
  static Total add(Total total, T x) { return merge(total, x); }
};

template <typename T>
struct SumOfMagnitudes : Sum<T> {
  static Wide<T> add(Wide<T> total, T x) { return Sum<T>::merge(total, absolute<Wide<T>>(x)); }
};

template <typename T>
struct SumOfSquares : Sum<T> {
  static Wide<T> add(Wide<T> total, T x) { return Sum<T>::merge(total, Product<T>::merge(x, x)); }
};

template <typename T>
struct Max {
  using Total = T;
  static constexpr Total kEmpty = kLowest<T>;

  static Total merge(Total a, Total b) { return maximum(a, b); }
  static Total add(Total total, T x) { return merge(total, x); }
};

template <typename T>
struct Min {
  using Total = T;
  static constexpr Total kEmpty = kHighest<T>;

  static Total merge(Total a, Total b) { return minimum(a, b); }
  static Total add(Total total, T x) { return merge(total, x); }
};

/// A sum of exponentials as `(1 + rest) * exp(largest)`, which neither overflows nor loses small
/// terms.
struct Exponentials {
  double largest;
  double rest;

  /// The logarithm of the sum.
  explicit operator double() const { return largest + std::log1p(rest); }
};

template <typename T>
struct LogSumExp {
  using Total = Exponentials;
  static constexpr Total kEmpty = {kLowest<double>, 0};

  static Total merge(Total a, Total b) {
    if (a.largest == b.largest) {  // Infinities cannot be subtracted.
      return {a.largest, a.rest + 1 + b.rest};
    }
    const Total& high = a.largest > b.largest ? a : b;
    const Total& low = a.largest > b.largest ? b : a;
    return {high.largest, high.rest + (1 + low.rest) * std::exp(low.largest - high.largest)};
  }
  static Total add(Total total, T x) { return merge(total, {static_cast<double>(x), 0}); }
};

/// Folds consecutive elements, in several independent lanes so that the loop vectorises.
template <typename Fold, typename T>
typename Fold::Total fold_run(typename Fold::Total total, const T* x, int64_t count) {
  constexpr int64_t kLanes = 32;
  int64_t index = 0;
  if (count >= 2 * kLanes) {
    std::array<typename Fold::Total, kLanes> lanes;
    lanes.fill(Fold::kEmpty);
    Checkpoints checkpoints;
    for (; index + kLanes <= count; index += kLanes) {
      checkpoints.pass(kLanes);
      for (int64_t lane = 0; lane < kLanes; ++lane) {
        lanes[lane] = Fold::add(lanes[lane], x[index + lane]);
      }
    }
    for (const auto lane : lanes) {
      total = Fold::merge(total, lane);
    }
  }
  for (; index < count; ++index) {
    total = Fold::add(total, x[index]);
  }
  return total;
}

/// The number that a total stands for.
template <typename Total>
auto value_of(Total total) {
  return static_cast<std::conditional_t<std::is_arithmetic_v<Total>, Total, double>>(total);
}

}  // namespace ferrule::folds
