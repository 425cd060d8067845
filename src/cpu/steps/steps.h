#pragma once

#include "cpu/compiler.h"
#include "cpu/kernel.h"

namespace ferrule::cpu {

/// The operator's own kernel, on operands that all have this layout.
Step portable_step(const Node& node, Layout layout = kPlain);

/// Copies a value from the plain layout to a channels-last one, or back, for `reader`.
Step change_layout(const kernels::Kernels& simd, const Node& reader, Operand from, Layout to);

}  // namespace ferrule::cpu
