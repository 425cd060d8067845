#pragma once

#include <cstddef>
#include <span>

#include "generate/model/rewrite/probe.h"
#include "ops/builder.h"

namespace ferrule {

/// Finds the values, among the first `count`, that in every trial hold the positions of the new
/// tokens or their rows of a table. It makes those anew from `positions`, which is [rows, width].
void replace_positions(Graph& graph, Builder& builder, size_t count, Value* positions,
                       std::span<const ProbeCase> trials);

}  // namespace ferrule
