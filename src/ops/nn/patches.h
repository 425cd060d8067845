#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/linear/product.h"
#include "ops/nn/window.h"
#include "support/function_ref.h"

namespace ferrule {

/// The taps of one window that lie inside the input.
IndexRange taps_inside(const WindowAxis& axis, int64_t output);

/// A plane seen as a matrix with a row for each tap of the kernel and a column for each position
/// of the window, both numbered in row-major order. A convolution multiplies by this matrix.
class Patches {
 public:
  explicit Patches(WindowAxes axes);

  const WindowAxes& axes() const { return axes_; }
  int64_t taps() const { return taps_; }
  int64_t positions() const { return positions_; }
  int64_t plane_size() const { return plane_size_; }

  /// Whether the matrix is the plane itself, as for a 1x1 convolution.
  bool is_plane() const;

  /// Copies a part of the matrices of consecutive planes, stacked, to a panel. Each element has
  /// `zero` taken from it, and padding reads as 0.
  template <typename T, typename Stored>
  void read_panel(const Stored* planes, Stored zero, IndexRange rows, IndexRange columns,
                  T* panel) const {
    const int64_t stride = axes_.back().stride;
    for (int64_t row = rows.begin; row < rows.end; ++row, panel += kPanelWidth) {
      const Stored* plane = planes + row / taps_ * plane_size_;
      std::fill_n(panel, columns.size(), T(0));
      for_each_run(row % taps_, columns, [&](IndexRange run, int64_t place) {
        T* out = panel + (run.begin - columns.begin);
        for (int64_t index = 0; index < run.size(); ++index) {
          out[index] = static_cast<T>(plane[place + index * stride] - zero);
        }
      });
    }
  }

  /// Adds each element of a whole matrix to its place in the plane.
  template <typename T>
  void add_to_plane(const T* matrix, T* plane) const {
    const int64_t stride = axes_.back().stride;
    for (int64_t tap = 0; tap < taps_ && positions_ > 0; ++tap, matrix += positions_) {
      for_each_run(tap, {0, positions_}, [&](IndexRange run, int64_t place) {
        for (int64_t index = 0; index < run.size(); ++index) {
          plane[place + index * stride] += matrix[run.begin + index];
        }
      });
    }
  }

 private:
  /// Calls `body` on the runs of positions, along the last axis, at which a tap lies inside the
  /// plane. `place` is where it lies at the first of them.
  void for_each_run(int64_t tap, IndexRange positions,
                    FunctionRef<void(IndexRange run, int64_t place)> body) const;

  WindowAxes axes_;
  int64_t taps_ = 1;
  int64_t positions_ = 1;
  int64_t plane_size_ = 1;
};

}  // namespace ferrule
