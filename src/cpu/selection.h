#pragma once

#include "cpu/compiler.h"

namespace ferrule::cpu {

/// Adds steps for all of a partition's nodes: a tuned kernel wherever one applies, with what
/// follows a product or a convolution fused into it, and the portable kernel otherwise.
void select_tuned_steps(Compiler& compiler);

}  // namespace ferrule::cpu
