#pragma once

#include <cstddef>
#include <cstdint>

#include "base/team.h"
#include "kernels/kernels.h"

namespace ferrule::kernels {

/// Copies dense [batch, rows, columns] to [batch, columns, rows]. The elements are of `width`
/// bytes, a power of two up to 16, and keep their bits. NCHW becomes NHWC with rows = C and columns
/// = H * W.
void transpose(const Kernels& kernels, Team& team, size_t width, const void* input, int64_t batch,
               int64_t rows, int64_t columns, void* output);

}  // namespace ferrule::kernels
