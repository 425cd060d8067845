#include "kernels/quantization.h"

#include <algorithm>
#include <array>

#include "kernels/internal/primitives.h"
#include "kernels/internal/runs.h"
#include "support/byte_range.h"
#include "support/integers.h"

namespace ferrule::kernels {

void quantize(const Kernels& kernels, Team& team, const Quantization& quantization,
              const float* input, int64_t count, uint8_t* output) {
  for_each_run(team, count, [&](int64_t first, int64_t length) {
    kernels.simd.quantize(quantization, input + first, length, output + first);
  });
}

void dequantize(const Kernels& kernels, Team& team, const Quantization& quantization,
                const uint8_t* input, int64_t count, float* output) {
  for_each_run(team, count, [&](int64_t first, int64_t length) {
    kernels.simd.dequantize(quantization, input + first, length, output + first);
  });
}

Quantization covering_quantization(const Kernels& kernels, Team& team, const float* input,
                                   int64_t count) {
  constexpr int64_t kMostParts = 32;
  constexpr int64_t kSmallestPart = 4096;
  const int64_t part_size = std::max(kSmallestPart, ceil_div(count, kMostParts));
  const int64_t parts = ceil_div(count, part_size);
  std::array<float, 2 * kMostParts> ends{};
  team.for_range(parts, part_size / 2, [&](int64_t begin, int64_t end) {
    for (int64_t part = begin; part < end; ++part) {
      const int64_t first = part * part_size;
      const Extent extent = kernels.simd.extent(input + first, std::min(part_size, count - first));
      ends[2 * part] = extent.low;
      ends[2 * part + 1] = extent.high;
    }
  });
  const auto [low, high] = kernels.simd.extent(ends.data(), std::ssize(ends));
  const float scale = covering_scale(low, high);
  const float span_below_zero = -low;
  uint8_t zero = 0;
  kernels.simd.quantize({scale}, &span_below_zero, 1, &zero);
  return {scale, zero};
}

}  // namespace ferrule::kernels
