#pragma once

#include "plan/planner.h"

namespace ferrule::gpu {

/// The same elements in another shape.
Operand reshaped(Planner& planner, const Operand& operand, const Shape& shape);

/// Axis i of the result is axis `order[i]` of the operand.
Operand transposed(Planner& planner, const Operand& operand, const std::vector<int64_t>& order);

}  // namespace ferrule::gpu
