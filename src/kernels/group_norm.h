#pragma once

#include <cstddef>
#include <cstdint>

#include "base/team.h"
#include "kernels/activation.h"
#include "kernels/kernels.h"

namespace ferrule::kernels {

/// Works on dense [images, pixels, channels]. The output may be the input or the residual.
struct GroupNormalization {
  int64_t images = 0;
  int64_t pixels = 0;
  int64_t channels = 0;
  int64_t groups = 0;  ///< Of neighbouring channels, which share a mean and a variance.
  float epsilon = 1e-5F;
  Activation activation;
  const float* input = nullptr;
  const float* scale = nullptr;     ///< One for each channel.
  const float* shift = nullptr;     ///< One for each channel.
  const float* residual = nullptr;  ///< Is added before the activation; may be null.
  float* output = nullptr;
};

/// It depends on the sizes alone.
size_t group_norm_scratch_bytes(const GroupNormalization& problem);

void group_norm(const Kernels& kernels, Team& team, const GroupNormalization& problem,
                std::byte* scratch);

}  // namespace ferrule::kernels
