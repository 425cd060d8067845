#pragma once

// Follows shape arithmetic through element-wise operators. Each rule gives one element of the
// result from the operands' elements, or nothing unless that is sure to be what the kernel gives.

#include <optional>
#include <span>

#include "ops/infer_context.h"

namespace ferrule::contents {

using Operands = std::span<const Dim>;
using Rule = std::optional<Dim> (*)(Operands);

/// Sets the contents of the node's output, whose type and shape are set already, by applying
/// `rule` to the contents of its inputs, broadcast.
void follow(InferContext& node, Rule rule);

/// As `follow`, for contents that are worked out already: sets them if the output can hold them.
void set_if_exact(InferContext& node, Dims values);

std::optional<Dim> same(Operands x);
std::optional<Dim> negate(Operands x);
std::optional<Dim> absolute(Operands x);
std::optional<Dim> add(Operands x);
std::optional<Dim> subtract(Operands x);
std::optional<Dim> multiply(Operands x);
std::optional<Dim> divide(Operands x);
std::optional<Dim> floored_remainder(Operands x);
std::optional<Dim> truncated_remainder(Operands x);
std::optional<Dim> minimum(Operands x);
std::optional<Dim> maximum(Operands x);

std::optional<Dim> equal(Operands x);
std::optional<Dim> less(Operands x);
std::optional<Dim> less_or_equal(Operands x);
std::optional<Dim> greater(Operands x);
std::optional<Dim> greater_or_equal(Operands x);
std::optional<Dim> is_zero(Operands x);
std::optional<Dim> is_not_zero(Operands x);
std::optional<Dim> differ(Operands x);
std::optional<Dim> select(Operands x);

}  // namespace ferrule::contents
