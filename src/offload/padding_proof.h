#pragma once

#include <optional>
#include <string>

#include "provider/provider.h"

namespace ferrule {

/// Nothing if running the partition at the `padded` sizes and trimming its outputs is sure to give
/// the results for the `exact` ones. Otherwise, what stands in the way. The inputs must be padded
/// with copies of their edges.
///
/// The proof is an induction over the nodes: if each exact input is the leading corner of its
/// padded one, then so is each output. It has a rule for each operator, and one with none proves
/// nothing.
std::optional<std::string> why_padding_is_unsafe(const Partition& partition, const Sizes& exact,
                                                 const Sizes& padded);

}  // namespace ferrule
