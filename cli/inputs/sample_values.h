#pragma once

#include <cstdint>
#include <vector>

#include "cli/inputs/inputs.h"
#include "cli/inputs/sample_shapes.h"

namespace ferrule::cli {

/// --seed, for `make_up_missing_inputs`.
Option seed_option(int64_t& seed);

/// Makes up the inputs that no file gave, with values that typical models accept: masks of ones,
/// small token ids, positions in order, and floats from 0 to 1. A seed always gives the same ones.
void make_up_missing_inputs(Inputs& inputs, const std::vector<ShapeRequest>& requests,
                            uint64_t seed);

}  // namespace ferrule::cli
