#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/cancellation.h"
#include "base/team.h"
#include "graph/shape.h"

namespace ferrule {

/// A few neighbouring lines along one axis of a tensor. Working on them side by side reads memory
/// in order, whichever the axis is.
struct Strip {
  static constexpr int64_t kWidest = 64;

  /// Something for each line.
  template <typename T>
  using PerLine = std::array<T, kWidest>;

  int64_t first_line;  ///< In the order of the tensor without the axis.
  int64_t width;       ///< The number of lines.
  int64_t length;      ///< Of each line.
  int64_t start;       ///< The offset of the first line's first element.
  int64_t stride;      ///< Between the elements of a line.

  /// The same lines, from their last elements to their first.
  Strip reversed() const {
    return {first_line, width, length, start + (length - 1) * stride, -stride};
  }

  template <typename T>
  PerLine<T> per_line(T value) const {
    PerLine<T> values;
    std::fill_n(values.begin(), width, value);
    return values;
  }

  /// Calls `body(line, position, offset)` for each element, in the order of positions.
  template <typename Body>
  void for_each(Body body) const {
    const Strip strip = *this;
    constexpr int64_t kPiece = Checkpoints::kWorkBetweenChecks / kWidest;
    for (int64_t first = 0; first < strip.length; first += kPiece) {
      if (first > 0) {
        check_cancelled();
      }
      const int64_t end = std::min(first + kPiece, strip.length);
      if (strip.width == 1) {
        for (int64_t position = first; position < end; ++position) {
          body(0, position, strip.start + position * strip.stride);
        }
        continue;
      }
      for (int64_t position = first; position < end; ++position) {
        for (int64_t line = 0; line < strip.width; ++line) {
          body(line, position, strip.start + position * strip.stride + line);
        }
      }
    }
  }
};

/// Calls `body` on strips that cover a tensor, in parallel. `cost` is per element. Only strips
/// of up to `Strip::kWidest` lines have `per_line`.
void for_each_strip(Team& team, const Shape& shape, int64_t axis, int64_t cost,
                    FunctionRef<void(const Strip&)> body, int64_t widest = Strip::kWidest);

}  // namespace ferrule
