#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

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
    for (int64_t row = rows.begin; row < rows.end; ++row, panel += kPanelWidth) {
      const Stored* plane = planes + row / taps_ * plane_size_;
      std::fill_n(panel, kPanelWidth, T(0));
      for_each_place(row % taps_, columns, [=](int64_t position, int64_t place) {
        panel[position - columns.begin] = static_cast<T>(plane[place] - zero);
      });
    }
  }

  /// Adds the product of a row of weights and the stacked matrices of consecutive planes to `sums`.
  template <typename T>
  void add_product(std::span<const T> weights, const T* planes, IndexRange columns, T* sums) const {
    for (int64_t row = 0; row < std::ssize(weights); ++row) {
      const T* plane = planes + row / taps_ * plane_size_;
      const T weight = weights[row];
      for_each_place(row % taps_, columns, [=](int64_t position, int64_t place) {
        sums[position] += weight * plane[place];
      });
    }
  }

  /// Adds each element of a whole matrix to its place in the plane.
  template <typename T>
  void add_to_plane(const T* matrix, T* plane) const {
    for (int64_t tap = 0; tap < taps_ && positions_ > 0; ++tap, matrix += positions_) {
      for_each_place(tap, {0, positions_},
                     [=](int64_t position, int64_t place) { plane[place] += matrix[position]; });
    }
  }

 private:
  /// Calls `body(position, place)` wherever a tap lies inside the plane.
  template <typename Body>
  void for_each_place(int64_t tap, IndexRange positions, const Body& body) const {
    for_each_run(tap, positions,
                 [&body, stride = axes_.back().stride](IndexRange run, int64_t place) {
                   const auto walk = [&, own = body](int64_t step) {
                     for (int64_t index = 0; index < run.size(); ++index) {
                       own(run.begin + index, place + index * step);
                     }
                   };
                   stride == 1 ? walk(1) : walk(stride);  // A constant step is vectorised.
                 });
  }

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
