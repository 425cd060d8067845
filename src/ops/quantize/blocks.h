#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "graph/attributes.h"
#include "graph/tensor.h"

// Weights that are quantised in blocks, as com.microsoft.MatMulNBits and GatherBlockQuantized hold
// them. A weight is (code - zero point) * scale, and each block has its own scale and zero point.

namespace ferrule {

inline constexpr std::string_view kBlockProduct = "com.microsoft.MatMulNBits";
inline constexpr std::string_view kBlockGather = "com.microsoft.GatherBlockQuantized";

struct BlockProductInput {
  enum Position { kA, kCodes, kScales, kZeroPoints, kGroups, kBias };
};

struct BlockGatherInput {
  enum Position { kCodes, kIndices, kScales, kZeroPoints };
};

/// The `accuracy_level` that permits a product to round its activations to 8 bits.
inline constexpr int64_t kByteAccuracy = 4;

/// `rows` rows of `length` weights. Codes are packed into bytes, low bits first.
struct BlockMatrix {
  /// The weights of a MatMulNBits, which has a row for each column of its result.
  static BlockMatrix of_product(const Attributes& attributes);

  int64_t rows;
  int64_t length;
  int64_t bits;
  int64_t block;

  int64_t blocks() const;  ///< In a row.

  /// Dense [rows, blocks], from floats of that shape or from packed codes whose rows start at whole
  /// bytes.
  std::vector<float> zero_points(const Tensor& given) const;
};

/// Code `index` of some that are packed into bytes.
inline int packed_code(const uint8_t* bytes, int64_t index, int64_t bits) {
  return bytes[index * bits / 8] >> (index * bits % 8) & ((1 << bits) - 1);
}

/// The attributes of a GatherBlockQuantized.
struct BlockGatherSettings {
  explicit BlockGatherSettings(const Attributes& attributes);

  int64_t gather_axis;
  int64_t quantize_axis;
  int64_t bits;
  int64_t block;
};

}  // namespace ferrule
