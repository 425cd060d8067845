#pragma once

#include <cstdint>

#include "base/team.h"
#include "kernels/internal/primitives.h"

namespace ferrule::kernels {

/// Calls `body(row, first_pixel)` on pieces of output rows that cover `batch` images. `whole` gives
/// the sizes and the pointers of the first image. `first_pixel` counts the output pixels before the
/// row, over the whole batch.
void for_each_window_row(Team& team, int64_t batch, const WindowRow& whole,
                         FunctionRef<void(const WindowRow& row, int64_t first_pixel)> body);

}  // namespace ferrule::kernels
