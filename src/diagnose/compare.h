#pragma once

#include <string>

#include "graph/datum.h"

namespace ferrule {

/// A float matches if |actual - expected| <= atol + rtol * |expected|.
struct Tolerance {
  double rtol;
  double atol;

  /// The `Comparison::relative_error` up to which a node has only rounded.
  double rounding() const;
};

struct Comparison {
  bool matches = true;
  /// Infinite if the two cannot be subtracted, as for a NaN on one side or another shape.
  double largest_difference = 0;
  /// The largest difference, relative to the element and to the tensor's typical one. So it does
  /// not depend on the tensor's scale, nor grow where a sum happens to cancel.
  double relative_error = 0;
  std::string detail;  ///< If they do not match.

  /// Takes in the comparison of another part of the same thing.
  void merge(const Comparison& other, const std::string& place);
};

/// Numbers are compared by value, whatever their element types. NaN matches NaN.
Comparison compare(const Datum& actual, const Datum& expected, Tolerance tolerance);

}  // namespace ferrule
