#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "cpu/kernel.h"

namespace ferrule::cpu {

/// Writes the row of a table at an index, which it must check.
using RowReader = std::function<void(int64_t index, float* row)>;

/// A gather of rows of `width` floats that reads only the node's indices, its second input.
Step packed_gather_step(std::string_view name, const Node& node, int64_t width, RowReader read);

}  // namespace ferrule::cpu
