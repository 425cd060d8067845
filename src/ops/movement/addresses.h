#pragma once

#include <cstdint>
#include <span>

#include "ops/movement/arguments.h"
#include "ops/strided_walk.h"

namespace ferrule {

/// The places in a tensor that a tensor of indices names. Gathers read them and scatters write
/// them.
class Addresses {
 public:
  /// Each index replaces its own coordinate along the axis, and names one element.
  static Addresses of_elements(const Shape& data, const Tensor& indices, size_t axis);

  /// The last axis of `indices` holds coordinates for the axes after the shared `batch_axes`, and
  /// each such tuple names a slice.
  static Addresses of_tuples(const Shape& data, const Tensor& indices, size_t batch_axes);

  /// The elements at each place.
  int64_t slice() const { return slice_; }

  /// Calls `body` with the offsets, in elements, of the places numbered from `first`, until all are
  /// done. A team of one takes them in order. Throws at an index that is out of range.
  using Visitor = FunctionRef<void(int64_t first, std::span<const int64_t> offsets)>;
  void for_each(Team& team, Visitor body) const;

 private:
  Addresses(const Tensor& indices, StridedWalk walk) : indices_(indices), walk_(std::move(walk)) {}

  Indices indices_;
  StridedWalk walk_;  // Gives the part of an offset that follows from the place's number.
  Shape lengths_;     // Of the axes that indices choose along.
  Shape strides_;
  int64_t slice_ = 1;
};

/// The axis for `Addresses::of_elements`, once it is checked that the indices stay inside the data.
size_t check_element_indices(const Dims& data, const Dims& indices, int64_t axis);

/// The shape of all the slices that `Addresses::of_tuples` names. Checks the shapes.
Dims shape_of_tuples(const Dims& data, const Dims& indices, int64_t batch_axes);

}  // namespace ferrule
