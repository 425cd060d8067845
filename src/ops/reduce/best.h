#pragma once

#include "ops/elementwise/scalar.h"
#include "ops/reduce/strips.h"

namespace ferrule {

enum class Extreme { kLargest, kSmallest };

/// The position of the first extreme element of each line, which must not be empty. As in NumPy, a
/// NaN is more extreme than any number.
template <Extreme kExtreme, typename T>
Strip::PerLine<int64_t> best_positions(const Strip& strip, const T* x) {
  auto best = strip.per_line(kExtreme == Extreme::kLargest ? kLowest<T> : kHighest<T>);
  auto positions = strip.per_line(int64_t{0});
  strip.for_each([&](int64_t line, int64_t position, int64_t at) {
    const bool no_better =
        kExtreme == Extreme::kLargest ? x[at] <= best[line] : x[at] >= best[line];
    if (!no_better && !is_nan(best[line])) {
      best[line] = x[at];
      positions[line] = position;
    }
  });
  return positions;
}

}  // namespace ferrule
