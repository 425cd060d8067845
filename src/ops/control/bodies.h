#pragma once

// What the operators that have bodies share.

#include <span>
#include <string_view>

#include "graph/graph.h"

namespace ferrule {

class Builder;

/// The position of a body in `node.bodies`. Checks that the node has `count` in all.
size_t find_body(const Node& node, std::string_view name, size_t count = 1);

/// Checks that a body gives what the node's outputs need.
void require_results(std::span<const Type> results, size_t expected);

/// Checks that two values can flow along one edge. `what` and `index` name it in the message. A
/// type that is undefined passes, because the problem behind it is reported already.
void require_alike(const Type& a, const Type& b, std::string_view what, size_t index);

/// Puts the nodes of a prepared body ahead of the node that is being replaced, and returns
/// the values of the body's outputs. `inputs` end with the captures. The body cannot be used again.
Values splice_body(Builder& builder, Graph& body, const Values& inputs);

/// The type of a body's result, stacked over `turns` along a new axis.
Type stacked_type(const Type& result, const Dim& turns, int64_t axis);

/// A tensor for a `stacked_type` after no turns, when no result was seen. Its unknown sizes are 0.
Tensor empty_stack(const Type& stacked);

}  // namespace ferrule
