#pragma once

#include <cstdint>
#include <string_view>

namespace ferrule {

/// One of GGUF's quantised formats, which stores `elements` numbers in each block of `bytes`.
struct BlockFormat {
  std::string_view name;  ///< As DequantizePacked spells it: "gguf:q4_0".
  int elements;
  int bytes;
  void (*decode)(const uint8_t* block, float* values);
};

inline constexpr int kMostBlockElements = 256;

/// Null if there is none of this name.
const BlockFormat* find_block_format(std::string_view name);

}  // namespace ferrule
