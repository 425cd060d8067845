#pragma once

#include <optional>
#include <string_view>

#include "graph/graph.h"

// Questions that rules ask of the values around a node. All accept null, and then answer no.

namespace ferrule {

/// The node that makes `value`, if it is of this operator.
const Node* made_by(const Value* value, std::string_view op);

/// As above, if also nothing but one reader uses the value, so that a rewrite can absorb the node.
const Node* made_only_for_reader_by(const Value* value, std::string_view op);

std::optional<size_t> rank_of(const Value* value);

/// The number in a float32 constant of one element, if combining it with `partner` leaves the
/// partner's shape as it is.
std::optional<float> scalar_beside(const Value* constant, const Value* partner);

/// Whether they agree as far as exporters' spellings of a constant such as sqrt(2) do.
bool is_close(double actual, double expected);

/// A value and a number that are combined by one node.
struct WithScalar {
  Value* value = nullptr;
  float scalar = 0;
};

/// The operands of a commutative node, if one of them is a scalar.
std::optional<WithScalar> split_scalar(const Node* node);

/// `value` as another times a number, looking through Mul and Div by scalars that only it needs.
WithScalar without_scaling(Value* value);

/// The permutation of a Transpose, if the rank is known.
std::optional<Shape> permutation_of(const Node* transpose);

/// Whether `data` holds finite float32 numbers that broadcast to `shape` with one value for each
/// channel, or one for all.
bool varies_only_by_channel(const Tensor& data, const Dims& shape);

}  // namespace ferrule
