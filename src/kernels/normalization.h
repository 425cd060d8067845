#pragma once

#include <cstdint>

#include "base/team.h"
#include "kernels/kernels.h"

namespace ferrule::kernels {

/// Softmax over each row of dense [rows, columns]. A row that holds NaN or +infinity, or nothing
/// but -infinity, becomes NaN. The output may be the input.
void softmax(const Kernels& kernels, Team& team, const float* input, int64_t rows, int64_t columns,
             float* output);

/// Its logarithm, on the same terms.
void log_softmax(const Kernels& kernels, Team& team, const float* input, int64_t rows,
                 int64_t columns, float* output);

/// Works on each row of dense [rows, columns]. The output may be the input.
struct Normalization {
  int64_t rows = 0;
  int64_t columns = 0;
  const float* input = nullptr;
  const float* scale = nullptr;  ///< One for each column; may be null.
  const float* bias = nullptr;   ///< One for each column; may be null.
  float epsilon = 1e-5F;
  float* output = nullptr;
};

/// (x - mean) / sqrt(variance + epsilon) * scale + bias. It stays accurate where the mean is far
/// larger than the spread.
void layer_norm(const Kernels& kernels, Team& team, const Normalization& problem);

/// x / sqrt(mean of squares + epsilon) * scale + bias
void rms_norm(const Kernels& kernels, Team& team, const Normalization& problem);

}  // namespace ferrule::kernels
