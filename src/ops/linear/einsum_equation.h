#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/dim.h"
#include "graph/shape.h"

namespace ferrule {

/// A label for each axis of a tensor: a letter's code, or one above those for an ellipsis's axis.
using Labels = Shape;

inline constexpr size_t kLabelCount = 128 + kMostDimensions;

bool has_label(const Labels& labels, int64_t label);

/// An equation that has been fitted to the shapes of its operands.
struct Contraction {
  std::vector<Labels> inputs;
  Labels output;
  /// By label. Where an operand has size 1 instead, it is broadcast.
  Dims sizes;

  Dims sizes_of(const Labels& labels) const;
};

/// The attribute of an Einsum.
class EinsumEquation {
 public:
  /// Throws unless the text is a valid equation.
  explicit EinsumEquation(std::string text);

  /// Throws unless there are this many terms on the left.
  void require_operands(size_t count) const;

  /// The rank that an operand must have, unless its term has an ellipsis.
  std::optional<size_t> rank(size_t operand) const;

  /// Throws if the shapes do not fit the equation.
  Contraction fit(std::span<const Dims> shapes) const;

 private:
  std::string text_;
  /// Letters, and a single dot for an ellipsis.
  std::vector<std::string> inputs_;
  std::string output_;
};

}  // namespace ferrule
