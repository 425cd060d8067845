// The stored form of the weights of `gemm`.

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>

#include "kernels/gemm.h"
#include "kernels/internal/product.h"
#include "support/integers.h"
#include "support/narrow_float.h"

namespace ferrule::kernels {
namespace {

/// Fewer stay in the second cache, where their width makes no difference.
constexpr int64_t kFewestNarrowWeights = 64 << 10;

/// How many are converted at a time, on the stack.
constexpr int64_t kNarrowingRun = 2048;

void narrow(WeightType type, const float* values, int64_t count, uint16_t* codes) {
  if (type == WeightType::kFloat16) {
    return encode_float16(values, codes, count);
  }
  std::transform(values, values + count, codes,
                 [](float value) { return std::bit_cast<uint32_t>(value) >> 16; });
}

bool holds_exactly(WeightType type, const float* values, int64_t count) {
  if (type == WeightType::kBfloat16) {
    return std::all_of(values, values + count,
                       [](float value) { return std::bit_cast<uint32_t>(value) << 16 == 0; });
  }
  std::array<uint16_t, kNarrowingRun> codes;
  std::array<float, kNarrowingRun> again;
  encode_float16(values, codes.data(), count);
  decode_float16(codes.data(), again.data(), count);
  return std::memcmp(values, again.data(), count * sizeof(float)) == 0;
}

bool holds_all_exactly(WeightType type, Team& team, std::span<const float> weights) {
  const int64_t count = std::ssize(weights);
  std::atomic<bool> is_exact = holds_exactly(type, weights.data(), kNarrowingRun);
  const int64_t runs = is_exact ? ceil_div(count, kNarrowingRun) : 0;
  team.for_range(runs, kNarrowingRun, [&](int64_t begin, int64_t end) {
    for (int64_t first = begin * kNarrowingRun; first < end * kNarrowingRun && is_exact;
         first += kNarrowingRun) {
      if (!holds_exactly(type, &weights[first], std::min(kNarrowingRun, count - first))) {
        is_exact = false;
      }
    }
  });
  return is_exact;
}

void pack_narrow_panel(const Primitives& simd, MatrixView weights, const GemmPacking& packing,
                       int64_t columns, uint16_t* panel) {
  std::array<float, kNarrowingRun> wide;
  const int64_t step = kNarrowingRun / simd.panel_width;
  for (int64_t row = 0; row < packing.depth; row += step) {
    const int64_t rows = std::min(step, packing.depth - row);
    pack_panels(simd, weights.from(row, 0), rows, columns, wide.data());
    narrow(packing.type, wide.data(), rows * simd.panel_width, panel + row * simd.panel_width);
  }
}

}  // namespace

WeightType best_weight_type(const Kernels& kernels, Team& team, std::span<const float> weights) {
  if (kernels.simd.widens_weights && std::ssize(weights) >= kFewestNarrowWeights) {
    for (const WeightType type : {WeightType::kBfloat16, WeightType::kFloat16}) {
      if (holds_all_exactly(type, team, weights)) {
        return type;
      }
    }
  }
  return WeightType::kFloat32;
}

size_t packed_gemm_bytes(const Kernels& kernels, const GemmPacking& packing) {
  return packed_floats(kernels.simd, packing.depth, packing.columns) * sizeof(float) /
         weights_in_float(packing.type);
}

void pack_gemm(const Kernels& kernels, Team& team, MatrixView weights, const GemmPacking& packing,
               float* packed) {
  const int64_t width = kernels.simd.panel_width;
  const int64_t depth = packing.depth;
  team.for_range(ceil_div(packing.columns, width), depth * width, [&](int64_t begin, int64_t end) {
    for (int64_t column = begin * width; column < end * width; column += width) {
      const int64_t columns = std::min(width, packing.columns - column);
      if (packing.type == WeightType::kFloat32) {
        pack_panels(kernels.simd, weights.from(0, column), depth, columns, packed + column * depth);
      } else {
        pack_narrow_panel(kernels.simd, weights.from(0, column), packing, columns,
                          reinterpret_cast<uint16_t*>(packed) + column * depth);
      }
    }
  });
}

void unpack_gemm_column(const Kernels& kernels, const float* packed, const GemmPacking& packing,
                        int64_t column, float* output) {
  const int64_t width = kernels.simd.panel_width;
  const int64_t first = column / width * width * packing.depth + column % width;
  if (packing.type == WeightType::kFloat32) {
    return kernels.simd.transpose(packed + first, width, packing.depth, 1, output, packing.depth);
  }
  const uint16_t* codes = reinterpret_cast<const uint16_t*>(packed) + first;
  for (int64_t row = 0; row < packing.depth; ++row) {
    output[row] = packing.type == WeightType::kFloat16
                      ? kFloat16Format.decode(codes[row * width])
                      : std::bit_cast<float>(uint32_t{codes[row * width]} << 16);
  }
}

}  // namespace ferrule::kernels
